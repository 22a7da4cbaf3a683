/* usage: app [REQUESTS]. Runs the server, and a client that talks to it over loopback TCP. */
#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include "server_u.h"
#include "sgx_urts.h"

#define KEYS 1000
#define WINDOW 4096 /* requests that the client sends before it reads their answers */

static size_t requests = 50 * WINDOW;

static void insist(int holds, const char *what)
{
    if (!holds) {
        perror(what);
        exit(EXIT_FAILURE);
    }
}

int receive_update(int socket, struct update *update)
{
    return recv(socket, update, sizeof *update, MSG_WAITALL) == sizeof *update;
}

/* MSG_MORE gathers answers into full packets; the last of a window pushes them out. */
int send_value(int socket, int64_t value)
{
    static size_t sent;
    int more = ++sent % WINDOW ? MSG_MORE : 0;
    return send(socket, &value, sizeof value, MSG_NOSIGNAL | more) == sizeof value;
}

static void *run_client(void *address)
{
    static struct update updates[WINDOW];
    static int64_t values[WINDOW], expected[KEYS];
    int client = socket(AF_INET, SOCK_STREAM, 0);
    insist(connect(client, address, sizeof(struct sockaddr_in)) == 0, "connect");
    for (size_t first = 0; first < requests; first += WINDOW) {
        for (size_t i = 0; i < WINDOW; i++)
            updates[i] = (struct update){(first + i) * 7919 % KEYS, (int64_t)i};
        insist(send(client, updates, sizeof updates, 0) == sizeof updates, "send");
        insist(recv(client, values, sizeof values, MSG_WAITALL) == sizeof values, "recv");
        for (size_t i = 0; i < WINDOW; i++)
            insist(values[i] == (expected[updates[i].key] += updates[i].amount), "a wrong answer");
    }
    close(client);
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc > 1)
        requests = (strtoul(argv[1], NULL, 10) + WINDOW - 1) / WINDOW * WINDOW;
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0), on = 1;
    insist(!bind(listener, (struct sockaddr *)&address, size) && !listen(listener, 1) &&
               !getsockname(listener, (struct sockaddr *)&address, &size),
           "listen");
    pthread_t client;
    insist(pthread_create(&client, NULL, run_client, &address) == 0, "pthread_create");
    int connection = accept(listener, NULL, NULL);
    insist(!setsockopt(connection, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on), "accept");

    sgx_enclave_id_t eid;
    uint64_t served = 0;
    struct timespec start, end;
    insist(!sgx_create_enclave(ENCLAVE_DIR "/server.signed.so", 1, NULL, NULL, &eid, NULL),
           "create");
    clock_gettime(CLOCK_MONOTONIC, &start);
    insist(serve(eid, &served, connection) == SGX_SUCCESS && served == requests, "serve");
    clock_gettime(CLOCK_MONOTONIC, &end);
    pthread_join(client, NULL);
    double seconds =
        (double)(end.tv_sec - start.tv_sec) + (double)(end.tv_nsec - start.tv_nsec) / 1e9;
    printf("%s: %.0f requests a second\n", VARIANT, (double)served / seconds);
    return sgx_destroy_enclave(eid) ? EXIT_FAILURE : EXIT_SUCCESS;
}
