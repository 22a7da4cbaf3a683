#include "events.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "abi/trace_hooks.h"
#include "digests.h"
#include "stacks.h"
#include "working_set.h"

enum { GRANT = 64 }; /* events that a thread takes from the limit at once */
enum {
    MARKED_OCALL = TRACE_NAMED + BUNDLEGEN_TRACE_OCALL,
    DEFERRED_OCALL = TRACE_NAMED + BUNDLEGEN_TRACE_DEFERRED_OCALL
};

/* A marked ocall that takes a transition begins twice: by its id, then by its name. */
typedef enum { PLAIN, MAY_BE_MARKED, IN_ENVELOPE, LEAVING_ENVELOPE } frame_state;

typedef struct {
    trace_entry *enclave;
    uint32_t kind;
    frame_state state;
    bool stops_count;           /* of the working set */
    const trace_layout *layout; /* or NULL */
    const void *frame;
} open_call;

typedef struct recorder {
    trace_buffer *buffer;
    uint32_t number, thread;
    uint64_t granted;
    uint64_t too_deep; /* calls under way that found no frame */
    bool is_busy;      /* against calls from a signal handler */
    bool is_broken;
    struct recorder *next_free;
    open_call frames[TRACE_DEPTH];
    /* At each depth, the ecall that has returned there, until the next call begins. */
    struct {
        const trace_entry *enclave;
        uint32_t id;
    } just_ended[TRACE_DEPTH + 1];
    const void *shown_frame;
    trace_digester digester;
} recorder;

/* No thread-local: in the SDK's simulation, an enclave's own would overwrite it. */
static pthread_key_t key;
static recorder *free_recorders;
static bool is_started, uses_tsc, has_called;

static inline void append(trace_buffer *buffer, const trace_event *event)
{
    buffer->recent[buffer->written - buffer->flushed] = *event;
    TRACE_STORE(buffer->written, buffer->written + 1);
}

static void on_thread_end(void *argument)
{
    recorder *self = argument;
    trace_buffer *buffer = self->buffer;
    for (; buffer->depth; buffer->depth--)
        if (buffer->open[buffer->depth - 1].function)
            append(buffer, &buffer->open[buffer->depth - 1]);
    self->too_deep = 0;
    self->just_ended[0].enclave = NULL;
    trace_lock();
    self->next_free = free_recorders;
    free_recorders = self;
    trace_unlock();
}

static void before_fork(void)
{
    trace_lock();
    if (has_called)
        trace_note("forked 0 0 0 ");
}

/* The buffers are shared with the parent, and stay its own. */
static void in_child(void)
{
    free_recorders = NULL;
    pthread_setspecific(key, NULL);
    trace_unlock();
}

static void start(void)
{
    const char *folder = getenv(BUNDLEGEN_TRACE_VARIABLE);
    if (folder && pthread_key_create(&key, on_thread_end) == 0)
        trace_spool_open(folder);
    if (trace_shared) {
        uses_tsc = trace_shared->uses_tsc;
        trace_digests_open();
        pthread_atfork(before_fork, trace_unlock, in_child);
        trace_working_set_open();
    }
    TRACE_STORE(is_started, true);
}

bool trace_is_on(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!TRACE_LOAD(is_started))
        pthread_once(&once, start);
    return trace_shared;
}

/* Before the program can change its environment or its user. */
__attribute__((constructor)) static void start_early(void)
{
    trace_is_on();
}

static recorder *new_recorder(void)
{
    static bool has_failed; /* trying again would cost every call a file */
    if (has_failed)
        return NULL;
    int saved_errno = errno;
    uint32_t number = trace_new_number();
    trace_buffer *buffer = trace_buffer_create(number);
    recorder *self =
        mmap(NULL, sizeof *self, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    errno = saved_errno;
    has_failed = !buffer || self == MAP_FAILED;
    if (has_failed)
        return NULL;
    self->buffer = buffer;
    self->number = number;
    return self;
}

__attribute__((cold, noinline)) static recorder *adopt_recorder(void)
{
    trace_lock();
    has_called = true;
    recorder *self = free_recorders ? free_recorders : new_recorder();
    if (self) {
        free_recorders = self->next_free;
        self->thread = trace_new_number();
        if (!trace_note("thread %u %d %ld ", self->thread, getpid(), syscall(SYS_gettid)))
            self->is_broken = true;
        pthread_setspecific(key, self);
    }
    trace_unlock();
    if (self)
        trace_digester_start(&self->digester);
    return self;
}

static inline void set_busy(recorder *self, bool is_busy)
{
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    self->is_busy = is_busy;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

static uint64_t take_grant(void)
{
    uint64_t limit = trace_shared->limit;
    if (TRACE_LOAD(trace_shared->granted) >= limit)
        return 0;
    uint64_t before = __atomic_fetch_add(&trace_shared->granted, GRANT, __ATOMIC_RELAXED);
    return before >= limit ? 0 : limit - before < GRANT ? limit - before : GRANT;
}

/* Room for one more event besides the calls under way, whose ends so can never be lost. */
static inline bool reserve(recorder *self)
{
    trace_buffer *buffer = self->buffer;
    if (self->is_broken || TRACE_LOAD(trace_shared->is_closed))
        return false;
    if (!self->granted)
        self->granted = take_grant();
    if (!self->granted)
        return false;
    if (buffer->written - buffer->flushed + buffer->depth >= TRACE_CAPACITY)
        self->is_broken = !trace_buffer_flush(buffer, self->number);
    self->granted--;
    return !self->is_broken;
}

static inline bool is_ocall(uint32_t kind)
{
    return kind == TRACE_OCALL || kind == MARKED_OCALL || kind == DEFERRED_OCALL;
}

/* A queue runs just after the ecall that filled it, or within that ecall or one of its ocalls. */
static uint32_t find_queueing_ecall(const recorder *self, const trace_entry *enclave)
{
    uint32_t depth = self->buffer->depth;
    if (self->just_ended[depth].enclave == enclave)
        return self->just_ended[depth].id;
    while (depth--)
        if (self->frames[depth].enclave == enclave && !is_ocall(self->frames[depth].kind))
            return self->buffer->open[depth].id;
    return 0;
}

/* Gives the call's function, or NULL if the call is not recorded. */
static inline trace_entry *push(recorder *self, trace_entry *enclave, uint32_t kind, uintptr_t what,
                                bool is_hidden)
{
    trace_buffer *buffer = self->buffer;
    uint32_t depth = buffer->depth;
    uint32_t parent = depth ? buffer->open[depth - 1].id : 0;
    if (kind == DEFERRED_OCALL)
        parent = find_queueing_ecall(self, enclave);
    else
        self->just_ended[depth].enclave = NULL;
    self->just_ended[depth + 1].enclave = NULL;
    trace_entry *function = is_hidden ? NULL : trace_function(enclave, kind, what);
    if (!is_hidden && !(function && reserve(self))) {
        function = NULL;
        trace_count_lost();
    }
    self->frames[depth] =
        (open_call){.enclave = enclave,
                    .kind = kind,
                    .state = kind == TRACE_OCALL && !is_hidden ? MAY_BE_MARKED : PLAIN};
    /* An unrecorded call lends its parent's id to its children. */
    buffer->open[depth] = (trace_event){.id = function ? ++buffer->last_id : parent,
                                        .parent = parent,
                                        .count = 1,
                                        .function = function ? function->number : 0,
                                        .thread = self->thread};
    return function;
}

/* An ocall that came by a queue or a channel has left no stack that leads to its site. */
static inline bool has_site(const recorder *self, uint32_t kind)
{
    uint32_t depth = self->buffer->depth;
    if (kind == MARKED_OCALL)
        return depth && self->frames[depth - 1].kind == TRACE_OCALL;
    return kind != DEFERRED_OCALL;
}

/* The clock is read last, so that the call's time does not include this work. */
static inline void start_call(recorder *self, trace_entry *function, const void *frame,
                              trace_registers caller)
{
    open_call *call = &self->frames[self->buffer->depth];
    trace_event *event = &self->buffer->open[self->buffer->depth];
    if (has_site(self, call->kind))
        event->stack = trace_stack(function->number, is_ocall(call->kind), caller);
    if (frame || call->kind < TRACE_NAMED)
        call->layout = trace_layout_of(call->enclave, function);
    if (call->layout) {
        call->frame = frame;
        event->arguments = trace_digest(&self->digester, call->layout, frame, TRACE_IN);
    }
    event->start = trace_clock(uses_tsc);
}

static inline recorder *own_recorder(void)
{
    recorder *self = pthread_getspecific(key);
    return self ? self : adopt_recorder();
}

void trace_show_frame(const void *frame)
{
    recorder *self = own_recorder();
    if (self && !self->is_busy)
        self->shown_frame = frame;
}

void trace_begin(trace_entry *enclave, uint32_t kind, uintptr_t what, const void *frame,
                 trace_registers caller)
{
    bool is_hidden = enclave && kind < TRACE_NAMED && what >= enclave->first_hidden[kind];
    recorder *self = own_recorder();
    if (self && !self->is_busy && kind >= TRACE_NAMED) {
        frame = self->shown_frame;
        self->shown_frame = NULL;
    }
    if (!self || self->is_busy || self->buffer->depth == TRACE_DEPTH) {
        if (self && !self->is_busy)
            self->too_deep++;
        if (!is_hidden)
            trace_count_lost();
        return;
    }
    set_busy(self, true);
    bool stops_count = !is_hidden && trace_working_set_call(enclave, kind, what);
    uint32_t depth = self->buffer->depth;
    if (kind == MARKED_OCALL && depth && self->frames[depth - 1].state == MAY_BE_MARKED) {
        self->frames[depth - 1].state = IN_ENVELOPE;
        /* What came by its id was a message, and only now is there a frame. */
        open_call *call = &self->frames[depth - 1];
        call->frame = frame;
        self->buffer->open[depth - 1].arguments =
            call->layout && frame ? trace_digest(&self->digester, call->layout, frame, TRACE_IN)
                                  : 0;
    } else {
        trace_entry *function = push(self, enclave, kind, what, is_hidden);
        if (function)
            start_call(self, function, frame, caller);
        TRACE_STORE(self->buffer->depth, depth + 1);
    }
    self->frames[self->buffer->depth - 1].stops_count |= stops_count;
    set_busy(self, false);
}

void trace_end(uint32_t path, uint64_t count, uint32_t status)
{
    uint64_t now = trace_clock(uses_tsc);
    recorder *self = pthread_getspecific(key);
    if (!self || self->is_busy || !self->buffer->depth) /* it may have begun before a fork */
        return;
    if (self->too_deep) {
        self->too_deep--;
        return;
    }
    set_busy(self, true);
    trace_buffer *buffer = self->buffer;
    uint32_t top = buffer->depth - 1;
    trace_event *call = &buffer->open[top];
    if (self->frames[top].stops_count)
        trace_working_set_stop();
    if (self->frames[top].state != LEAVING_ENVELOPE) {
        call->end = now;
        call->path = path;
        call->count = count;
        call->status = status;
        const open_call *open = &self->frames[top];
        if (call->arguments && status == SGX_SUCCESS)
            call->results = trace_digest(&self->digester, open->layout, open->frame, TRACE_OUT);
    }
    if (self->frames[top].state == IN_ENVELOPE) {
        self->frames[top].state = LEAVING_ENVELOPE;
    } else {
        if (call->function)
            append(buffer, call);
        if (self->frames[top].kind == TRACE_ECALL) {
            self->just_ended[top].enclave = self->frames[top].enclave;
            self->just_ended[top].id = call->id;
        }
        TRACE_STORE(buffer->depth, top);
    }
    set_busy(self, false);
}

void trace_explain(uint32_t reason)
{
    const recorder *self = pthread_getspecific(key);
    if (self && !self->is_busy && !self->too_deep && self->buffer->depth)
        self->buffer->open[self->buffer->depth - 1].reason = reason + 1;
}

trace_entry *trace_current_enclave(void)
{
    const recorder *self = pthread_getspecific(key);
    return self && self->buffer->depth ? self->frames[self->buffer->depth - 1].enclave : NULL;
}

void trace_synchronise(trace_path what, const void *token)
{
    recorder *self = pthread_getspecific(key);
    if (!self || self->is_busy || self->too_deep || !self->buffer->depth)
        return;
    set_busy(self, true);
    trace_buffer *buffer = self->buffer;
    const trace_event *ocall = &buffer->open[buffer->depth - 1];
    if (ocall->function && reserve(self)) {
        buffer->has_synchronisation = 1;
        append(buffer,
               &(trace_event){.parent = ocall->id, .count = (uintptr_t)token, .path = what});
    } else {
        trace_count_lost();
    }
    set_busy(self, false);
}
