<EnclaveConfiguration>
  <TCSNum>16</TCSNum>
  <TCSPolicy>1</TCSPolicy>
  <HeapMaxSize>0x3000000</HeapMaxSize>
  <StackMaxSize>0x40000</StackMaxSize>
</EnclaveConfiguration>
