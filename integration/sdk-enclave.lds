/* The only names that Intel's loader and sgx_sign look up in an enclave. */
{
    global: enclave_entry; g_global_data; g_global_data_sim;
            g_peak_heap_used; g_peak_rsrv_mem_committed;
    local: *;
};
