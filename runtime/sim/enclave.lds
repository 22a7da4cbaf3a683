/* An enclave exports nothing, so its malloc, its abort and its own names stay its own. */
{
    local: *;
};
