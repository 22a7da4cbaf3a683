<EnclaveConfiguration>
  <TCSNum>16</TCSNum>
  <TCSPolicy>1</TCSPolicy>
  <HeapMaxSize>0x2000000</HeapMaxSize>
  <StackMaxSize>0x40000</StackMaxSize>
</EnclaveConfiguration>
