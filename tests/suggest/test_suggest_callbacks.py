"""Code that runs though no call names it. The programs in hazards/ cannot show this,
since their `dlsym` makes each callback count as another thread."""

import pytest
from suggesting import hints

EDL = """enclave { trusted {
    public void curve(int points);
    public int grade(int id);
    public int initial([in, string] const char *name);
}; };
"""
ENCLAVE = """#include "test_t.h"
static int bonus;
void curve(int points) { bonus = points; }
int grade(int id) { return id % 7 + bonus; }
int initial(const char *name) { return name[0]; }
"""
HOST = """#include "test_u.h"
#include <functional>
#include <ostream>
#include <stdio.h>
#include <stdlib.h>
static sgx_enclave_id_t eid;
static void write(int points) { curve(eid, points); }
static int compare(const void *, const void *) { write(1); return 0; }
static void indirectly(void (*callback)(int)) { callback(1); }
void (*hook)(int) = write;
struct Buffer : std::streambuf { int overflow(int c) override { write(c); return c; } };
struct Base { virtual void run() {} };
struct Writer : Base { void run() override { write(2); } } writer;
Base *object = &writer;
std::function<void()> closure = [] { write(3); };
Buffer buffer;
std::ostream stream(&buffer);
int pair[2];
int main() {}
"""
LOOP = """void {name}(int n)
{{
    for (int i = 0; i < n; i++) {{
        int points = 0;
        grade(eid, &points, i);
        printf("%d", points);
        {work};
    }}
}}
"""
WRITING = {
    "by_pointer": "hook(i)",
    "in_a_helper": "indirectly(hook)",
    "by_qsort": "qsort(pair, 2, sizeof *pair, compare)",
    "by_virtual_call": "object->run()",
    "by_closure": "closure()",
    "by_stream": "stream << i",
}
MEMORY_STREAM = """#include "test_u.h"
#include <stdio.h>
static char name[8] = "abc";
void ask(sgx_enclave_id_t eid, int n)
{
    FILE *stream = OPEN;
    for (int i = 0; i < n; i++) {
        int letter = 0;
        initial(eid, &letter, name + i);
        fputc(letter + 1, stream);
        fflush(stream);
    }
}
int main() {}
"""
THREAD = """#include "test_u.h"
#include <pthread.h>
#include <stdio.h>
sgx_enclave_id_t eid;
void leave(void *) { curve(eid, 1); }
struct Session { ~Session() { leave(this); } };
static void *start(void *) { START; return 0; }
int main()
{
    pthread_t thread;
    pthread_create(&thread, 0, start, 0);
    for (int points = 0; points != 1; puts("waiting"))
        grade(eid, &points, 0);
}
"""


def fixed_in(folder, host, kind):
    for name, text in {"test.edl": EDL, "enclave.c": ENCLAVE, "host.cpp": host}.items():
        (folder / name).write_text(text)
    return {h["function"] for h in hints(folder) if h["kind"] == kind and h["fixable"]}


def test_no_answer_is_fetched_past_a_callback_that_writes(tmp_path):
    works = WRITING | {"unknown_without_callback": "srand48(i)"}
    loops = "".join(LOOP.format(name=name, work=work) for name, work in works.items())
    assert fixed_in(tmp_path, HOST + loops, "ahead") == {"unknown_without_callback"}


@pytest.mark.parametrize(
    ("opening", "fetched"), [("stdout", {"ask"}), ('fmemopen(name, 8, "w")', set())]
)
def test_output_to_a_stream_in_memory_may_change_a_buffer(tmp_path, opening, fetched):
    host = MEMORY_STREAM.replace("OPEN", opening)
    assert fixed_in(tmp_path, host, "ahead") == fetched


@pytest.mark.parametrize(
    ("start", "cached"),
    [
        ("puts(__func__)", {"main"}),
        ("thread_local Session session", set()),
        ("pthread_key_t key; pthread_key_create(&key, leave)", set()),
    ],
)
def test_a_thread_may_call_a_writer_as_it_ends(tmp_path, start, cached):
    assert fixed_in(tmp_path, THREAD.replace("START", start), "memoize") == cached
