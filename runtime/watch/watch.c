/*
 * Preloaded into a build by `bundlegen optimize`. It logs how each program is started, and puts
 * bundlegen in the place of sgx_edger8r, however the build has spelt that program's path.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A record is the number of arguments, the directory and the arguments, each ended by a NUL. */
static void log_start(const char *log, int count, char **arguments)
{
    char directory[PATH_MAX], *record = NULL;
    size_t size = 0;
    FILE *stream = getcwd(directory, sizeof directory) ? open_memstream(&record, &size) : NULL;
    if (!stream)
        return;
    (void)fprintf(stream, "%d%c%s%c", count, 0, directory, 0);
    for (int i = 0; i < count; i++)
        (void)fprintf(stream, "%s%c", arguments[i], 0);
    int file = fclose(stream) == 0 ? open(log, O_WRONLY | O_APPEND | O_CLOEXEC) : -1;
    if (file >= 0) {
        /* One write, so that the records of parallel jobs do not mix. */
        if (write(file, record, size) < 0)
            perror("bundlegen: cannot log the build");
        close(file);
    }
    free(record);
}

static const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* `names` has each file's name between slashes. */
static bool names_one_of(const char *names, int count, char **arguments)
{
    char wanted[NAME_MAX + 3];
    for (int i = 1; i < count; i++)
        if (snprintf(wanted, sizeof wanted, "/%s/", base_name(arguments[i])) > 2 &&
            strstr(names, wanted))
            return true;
    return false;
}

static void replace_generator(const char *generator, int count, char **arguments)
{
    char own[PATH_MAX] = "";
    char **words = (char **)calloc((size_t)count + 4, sizeof *words);
    char *program = strdup(generator); /* which lies in the environment that changes below */
    if (words && program && readlink("/proc/self/exe", own, sizeof own - 1) > 0) {
        words[0] = program;
        words[1] = "generate";
        words[2] = "--edger8r";
        words[3] = own;
        for (int i = 1; i < count; i++)
            words[3 + i] = arguments[i];
        unsetenv("BUNDLEGEN_WATCH_EDL"); /* bundlegen runs Intel's generator in turn */
        execv(program, words);
    }
    perror("bundlegen: cannot stand in for sgx_edger8r");
    _exit(EXIT_FAILURE);
}

/* glibc gives a constructor the arguments of main. */
__attribute__((constructor)) static void watch(int count, char **arguments)
{
    const char *log = getenv("BUNDLEGEN_WATCH_LOG"), *names = getenv("BUNDLEGEN_WATCH_EDL");
    const char *generator = getenv("BUNDLEGEN_WATCH_GENERATOR");
    if (log)
        log_start(log, count, arguments);
    if (names && generator && count && strcmp(base_name(arguments[0]), "sgx_edger8r") == 0 &&
        names_one_of(names, count, arguments))
        replace_generator(generator, count, arguments);
}
