/*
 * A Spin model of how ocalls come home: host/request.c and host/home.c on the caller's side, and
 * serve.c, enclave/home.c and host/home.c on the worker's. protocol.pml covers a worker's sleep.
 *
 * One mailbox carries ECALLS ecalls, which together make up to OCALLS ocalls. A forwarded ocall may
 * make nested ecalls. A caller may withdraw its ecall, or end within any ocall; then the mailbox
 * gets a new owner and a new worker. A shutdown may come at any time, and an ecall may crash the
 * enclave. Every time-out is a free choice, and memory is sequentially consistent.
 *
 * Each macro below breaks the protocol, to show that the check of a property can fail.
 *
 *   Each call runs exactly once.                   NO_TICKET, OCALL_SENT_AGAIN
 *   A call has its own argument and result.        HEADER_FIRST, NO_WAIT_AFTER_ABANDON, STALE_HOME
 *   An ecall fails only if it has crashed.         NO_LAST_LOOK, LEAVES_IN_OCALL
 *   Nothing more of an abandoned ecall runs.       ABANDON_AS_RETURN
 *   An ecall is nested in a forwarded ocall only.  NESTS_IN_ANY_OCALL
 *   Nobody is stuck.                               NO_ABANDON
 */
#define ECALLS 2
#define OCALLS 3
#define DEPTHS 3 /* the outer ecall, and two that are nested */
#define NESTED_ECALLS 2

mtype = { REPLY, CALL, HOME_CALL, HOME_FORWARD, HOME_RETURN, HOME_NESTED, HOME_ABANDON };

/* The mailbox. A call's argument is its id, which no other call has. */
mtype kind = REPLY;
byte number, payload, ticket;
#define RESULT(id) ((id) + 100)

bool is_ending, is_serving = true, callers_are_done;

/* Only the checks use these. */
byte last_id, runs[ECALLS + OCALLS + NESTED_ECALLS + 1];
byte crashed, abandoned; /* the numbers of such ecalls */
bool has_right_argument = true, runs_once = true, has_right_result = true;
bool fails_only_by_crash = true, is_not_abandoned = true;

inline post(new_number, new_kind, value) {
#ifdef HEADER_FIRST
    atomic { number = new_number; kind = new_kind };
    payload = value
#else
    payload = value;
    atomic { number = new_number; kind = new_kind }
#endif
}

inline take_id(id) {
    atomic { last_id++; id = last_id }
}

inline run_call(id) {
    atomic {
        has_right_argument = id > 0 && id <= last_id;
        assert(has_right_argument);
        runs[id]++;
        runs_once = runs[id] == 1;
        assert(runs_once)
    }
}

inline take_result(id) {
    atomic {
        has_right_result = payload == RESULT(id) && runs[id] == 1;
        assert(has_right_result)
    }
}

active proctype caller() {
    byte made, own, depth, nested;
    byte ecall[DEPTHS], ocall[DEPTHS];
    bool may_nest[DEPTHS];
    mtype written;

next_ecall:
    if
    :: made == ECALLS -> goto done
    :: else -> made++
    fi;
    depth = 0;
    take_id(ecall[0]);
    own = number + 1;
    written = CALL;
    post(own, CALL, ecall[0]);
    if
    :: kind != CALL
    :: true -> /* the time for a claim runs out */
        if
#ifdef NO_TICKET
        :: kind == CALL ->
#else
        :: atomic { ticket == own - 1 -> ticket = own };
#endif
            run_call(ecall[0]); /* by an ordinary transition */
            goto next_ecall
        :: ticket == own
        fi
    fi;

wait: /* bundlegen_wait_for_turn */
    if
    :: kind != written
    :: true ->
        if
        :: kind == written ->
            kind != written || (is_ending && !is_serving);
            if
#ifdef NO_LAST_LOOK
            :: is_ending && !is_serving ->
#else
            :: kind == written ->
#endif
                fails_only_by_crash = crashed == own;
                assert(fails_only_by_crash);
                goto done
            :: else
            fi
        :: else
        fi
    fi;

    /* bundlegen_home_serve */
    if
    :: kind == REPLY ->
        take_result(ecall[depth]);
        if
        :: depth == 0 -> goto next_ecall
        :: else -> depth--
        fi
    :: kind == HOME_CALL || kind == HOME_FORWARD ->
#ifdef NESTS_IN_ANY_OCALL
        may_nest[depth] = true;
#else
        may_nest[depth] = kind == HOME_FORWARD;
#endif
        ocall[depth] = payload;
        run_call(ocall[depth])
    fi;

    /* Within an ocall. */
    if
    :: written = HOME_RETURN;
        post(own, HOME_RETURN, RESULT(ocall[depth]));
        goto wait
    :: may_nest[depth] && depth + 1 < DEPTHS && nested < NESTED_ECALLS -> /* bundlegen_home_nest */
        nested++;
        depth++;
        take_id(ecall[depth]);
        written = HOME_NESTED;
        post(own, HOME_NESTED, ecall[depth]);
        goto wait
    :: abandoned = own; /* bundlegen_home_abandon */
#ifdef NO_ABANDON
        goto done
#else
        kind = HOME_ABANDON;
#ifndef NO_WAIT_AFTER_ABANDON
        kind == REPLY || (is_ending && !is_serving);
#endif
        goto next_ecall
#endif
    fi;
done:
    callers_are_done = true
}

active proctype worker() {
    byte last, own, depth, made;
    byte ecall[DEPTHS], ocall[DEPTHS];
    bool has_home, is_forwarded[DEPTHS];
    mtype written;

idle: /* bundlegen_serve_mailbox */
    if
    :: is_ending || callers_are_done -> goto leave
    :: kind == CALL
    fi;
    last = ticket;
    atomic { own = (kind != REPLY -> number : 0) };
    if
    :: atomic { own == last + 1 && ticket == last -> ticket = own }
    :: else -> goto idle
    fi;
    has_home = true;
    depth = 0;

start_ecall:
    ecall[depth] = payload;
    run_call(ecall[depth]);

in_ecall:
    is_not_abandoned = abandoned != own;
    assert(is_not_abandoned);
    if
    :: made < OCALLS ->
        made++;
        take_id(ocall[depth]);
        if
        :: written = HOME_CALL
        :: written = HOME_FORWARD
        fi;
        is_forwarded[depth] = written == HOME_FORWARD;
        post(own, written, ocall[depth])
    :: written = REPLY;
        post(own, REPLY, RESULT(ecall[depth]));
        if
        :: depth == 0 -> goto idle
        :: else -> depth--
        fi
    :: depth == 0 ->
        crashed = own;
        is_ending = true;
        goto gone
    fi;

    /* bundlegen_home_follow */
    if
    :: kind != written
#ifdef LEAVES_IN_OCALL
    :: is_ending -> goto gone
#endif
#ifdef OCALL_SENT_AGAIN
    :: kind == written && written != REPLY -> run_call(ocall[depth]); kind != written
#endif
    fi;
    if
    :: kind == HOME_RETURN ->
        take_result(ocall[depth]);
        goto in_ecall
    :: kind == HOME_NESTED ->
        /* Only then is the worker in that ocall for the SDK, which holds the ecall to allow(). */
        assert(is_forwarded[depth]);
        depth++;
        goto start_ecall
    :: kind == HOME_ABANDON ->
#ifdef ABANDON_AS_RETURN
        goto in_ecall
#else
        kind = REPLY;
        goto idle /* as a new thread */
#endif
    fi;

leave:
#ifndef STALE_HOME
    has_home = false;
#endif
    if
    :: has_home -> kind = HOME_FORWARD; kind != HOME_FORWARD /* an ocall of the audit's handler */
    :: true
    fi;
gone:
    is_serving = false
}

active proctype shutdown() {
    if
    :: is_ending = true
    :: true
    fi
}
