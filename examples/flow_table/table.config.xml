<EnclaveConfiguration>
  <TCSNum>4</TCSNum>
  <TCSPolicy>1</TCSPolicy>
  <HeapMaxSize>0x4000000</HeapMaxSize>
  <StackMaxSize>0x40000</StackMaxSize>
</EnclaveConfiguration>
