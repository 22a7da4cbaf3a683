"""Other threads, and calls that must stay on their own. No output depends on timing."""

from random_programs.scenario import Scenario

# A mergeable pair that runs for long enough that a worker would take some of its calls.
MANY_PAIRS = """
    int wrong = 0;
    for (int round = 0; round < 3000; round++) {
        int x = 0, y = 0;
        @probe(eid, &x, 1);
        @probe(eid, &y, 2);
        wrong |= x != n + 1 || y != n + 2;
    }
    note(wrong);"""


def thread_local(name, readers, needs=()):
    """Each of `readers` is some definitions, and an expression that reads @user through them."""
    return Scenario(
        name,
        needs=("threads", *needs),
        needs_worker=True,
        calls="void @log_in(int user);\nint @probe(int x);",
        callee="""
            static __thread int @user;
            $helpers
            void @log_in(int user) { @user = user; }
            int @probe(int x) { return x + $reading; }""",
        body=f"@log_in(eid, n);\nnote(0);{MANY_PAIRS}",
        choose={"helpers reading": readers},
    )


SCENARIOS = [
    thread_local(
        "thread-local",
        [
            ("", "@user"),
            ("static int *@mine(void) { return &@user; }", "*@mine()"),
            (
                "static int @current(void) { return @user; }\n"
                "static int (*const @table[])(void) = {@current, @current};",
                "@table[x & 1]()",
            ),
        ],
    ),
    thread_local(
        "implicit-thread-local",
        [
            ("struct @Context { int user; @Context() : user(@user) {} };", "@Context().user"),
            ("static int @current(int user = @user) { return user; }", "@current()"),
            (
                "struct @Base { virtual int id() { return 0; } };\n"
                "static struct @Own : @Base { int id() override { return @user; } } @own;\n"
                "static @Base *@base = &@own;",
                "@base->id()",
            ),
        ],
        needs=("c++ callee",),
    ),
    Scenario(
        "lock-held-across-calls",
        needs=("host", "threads"),
        needs_worker=True,
        calls="void @begin(int x);\nvoid @end(void);\nint @probe(int x);",
        callee="""
            static sgx_thread_mutex_t @lock = SGX_THREAD_RECURSIVE_MUTEX_INITIALIZER;
            static int @state;
            void @begin(int x) { sgx_thread_mutex_lock(&@lock); @state = x; }
            void @end(void) { sgx_thread_mutex_unlock(&@lock); }
            int @probe(int x) {
                $take
                record(x += @state);
                sgx_thread_mutex_unlock(&@lock);
                return x;
            }""",
        body=f"@begin(eid, n);\nnote(0);{MANY_PAIRS}\n@end(eid);",
        choose={
            "take": [
                "sgx_thread_mutex_lock(&@lock);",
                "if (sgx_thread_mutex_trylock(&@lock)) return -1;",
            ]
        },
    ),
    Scenario(
        "polled-getter",
        needs=("host", "threads"),
        calls="int @is_ready(void);\nvoid @serve(void);",
        calls_back="void @wait(void);",
        callee="""
            static sgx_thread_mutex_t @lock = SGX_THREAD_MUTEX_INITIALIZER;
            static int @ready;
            int @is_ready(void) {
                sgx_thread_mutex_lock(&@lock);
                int ready = @ready;
                sgx_thread_mutex_unlock(&@lock);
                return ready;
            }
            void @serve(void) {
                sgx_thread_mutex_lock(&@lock);
                @ready = 1;
                sgx_thread_mutex_unlock(&@lock);
                @wait(eid);
            }""",
        caller="""
            static sem_t @go, @inside, @stop;
            void @wait(void) { sem_post(&@inside); sem_wait(&@stop); }
            static void *@server(void *unused) { sem_wait(&@go); @serve(eid); return unused; }""",
        body="""
            pthread_t thread;
            sem_init(&@go, 0, 0);
            sem_init(&@inside, 0, 0);
            sem_init(&@stop, 0, 0);
            pthread_create(&thread, NULL, @server, NULL);
            int ready = 0, polls = 0;
            while (!ready && polls < 50) {
                if (polls++ == n + 1) { sem_post(&@go); sem_wait(&@inside); }
                @is_ready(eid, &ready);
            }
            note(polls);
            sem_post(&@stop);
            pthread_join(thread, NULL);""",
    ),
    Scenario(
        "thread-between-calls",
        needs=("host", "threads"),
        caller="""
            static sem_t @go, @done;
            static void *@other(void *shared) {
                int *x = (int *)shared;
                sem_wait(&@go);
                $acts
                sem_post(&@done);
                return NULL;
            }""",
        body="""
            pthread_t thread;
            sem_init(&@go, 0, 0);
            sem_init(&@done, 0, 0);
            pthread_create(&thread, NULL, @other, &b);
            put(eid, 1, b);
            sem_post(&@go);
            $waits
            add(eid, &c, b, 1);
            $ends""",
        choose={
            "acts": ["*x += 6;", "get(eid, x, 1);", "fresh(eid, x);\nput(eid, 1, *x);"],
            "waits ends": [
                ("pthread_join(thread, NULL);", ""),
                ("sem_wait(&@done);", "pthread_join(thread, NULL);"),
            ],
        },
    ),
    Scenario(
        "threads-at-once",
        needs=("host", "threads"),
        needs_worker=True,
        calls="int @deposit(int x);",
        callee="""
            static int @total;
            int @deposit(int x) { return __atomic_add_fetch(&@total, x, __ATOMIC_SEQ_CST); }""",
        caller="""
            static pthread_mutex_t @lock = PTHREAD_MUTEX_INITIALIZER;
            static int @turns;
            static void *@client(void *unused) {
                int x = 0;
                for (int i = 0; i < 20; i++) {
                    $round
                }
                return unused;
            }""",
        body="""
            pthread_t threads[2];
            for (int i = 0; i < 2; i++) pthread_create(&threads[i], NULL, @client, NULL);
            for (int i = 0; i < 2; i++) pthread_join(threads[i], NULL);
            @deposit(eid, &a, 0);""",
        choose={
            "round": [
                "@deposit(eid, &x, i);",
                "@deposit(eid, &x, 1);\n@deposit(eid, &x, i);",
                "@deposit(eid, &x, 1);\npthread_mutex_lock(&@lock);\n"
                "@deposit(eid, &x, @turns++);\npthread_mutex_unlock(&@lock);",
            ]
        },
    ),
]
