<EnclaveConfiguration>
  <TCSNum>8</TCSNum>
  <TCSPolicy>1</TCSPolicy>
  <HeapMaxSize>0x1000000</HeapMaxSize>
  <StackMaxSize>0x40000</StackMaxSize>
</EnclaveConfiguration>
