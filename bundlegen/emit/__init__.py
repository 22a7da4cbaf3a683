"""Plan to text, through templates and sgx_edger8r."""
