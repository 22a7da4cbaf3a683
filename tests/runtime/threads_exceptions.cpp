extern "C" long throw_number(long number)
{
    throw number;
}

extern "C" long catch_number(void (*run)(void))
{
    try {
        run();
    } catch (long number) {
        return number;
    }
    return 0;
}
