"""Has Intel's sgx_edger8r write the ordinary bridges."""
