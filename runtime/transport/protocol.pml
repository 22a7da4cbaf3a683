/*
 * A Spin model of the mailbox protocol in mailbox.h and serve.c, and of a worker's life in
 * host/pool/workers.c. home.pml covers what happens within one call. Two callers make CALLS calls
 * each; one worker serves, sleeps and is woken; a shutdown may come at any time. Every time-out is
 * a free choice. An atomic block is one instruction, or holds the lock.
 *
 * Checked: each call runs exactly once, with its own arguments; nobody is stuck at the end; and a
 * worker that has been woken never sleeps on. NO_TICKET and NO_WAKE_UP break the protocol, to show
 * that these checks can fail.
 */
#define CALLS 2

byte header[2];   /* the number of the call asked for, or 0 once it is answered */
byte payload[2];
byte ticket[2];   /* the number of the last call claimed */
byte runs[2 * (CALLS + 1)];
bool has_worker, is_awake, is_ending, has_ended, is_waiting;
byte wake_ups, callers_left = 2;

#define RUNS(mailbox, number) runs[(mailbox) * (CALLS + 1) + (number)]

inline wake() {
    atomic {
        if
        :: !is_awake && !is_ending ->
            is_awake = true;
            has_worker = true;
#ifndef NO_WAKE_UP
            wake_ups = (wake_ups + 1) % 8
#endif
        :: else
        fi
    }
}

active [2] proctype caller() {
    byte number, sent;
    for (number : 1 .. CALLS) {
        if
        :: has_worker ->
            sent++;
            payload[_pid] = number;
            header[_pid] = sent;
            if
            :: header[_pid] == 0
            :: true -> /* the time for a claim runs out */
                if
#ifdef NO_TICKET
                :: header[_pid] != 0 -> RUNS(_pid, number)++
                :: header[_pid] == 0
#else
                :: atomic { ticket[_pid] == sent - 1 -> ticket[_pid] = sent };
                    RUNS(_pid, number)++
                :: ticket[_pid] == sent -> header[_pid] == 0
#endif
                fi
            fi
        :: else ->
            wake();
            RUNS(_pid, number)++
        fi;
        assert(RUNS(_pid, number) == 1)
    }
    callers_left--
}

inline serve(mailbox) {
    seen = ticket[mailbox];
    asked = header[mailbox];
    atomic {
        is_mine = asked == seen + 1 && ticket[mailbox] == seen;
        if
        :: is_mine -> ticket[mailbox] = asked
        :: else
        fi
    }
    if
    :: is_mine ->
        RUNS(mailbox, payload[mailbox])++;
        assert(RUNS(mailbox, payload[mailbox]) == 1);
        header[mailbox] = 0
    :: else
    fi;
    atomic { seen = 0; asked = 0; is_mine = false }
}

active proctype worker() {
    byte seen, asked, known_wake_ups;
    bool is_mine;
    do
    :: atomic { is_ending -> has_worker = false; has_ended = true; break }
    :: !is_ending && is_awake ->
        serve(0);
        serve(1);
        if
        :: atomic { is_awake = false; has_worker = false } /* idle for too long */
        :: callers_left > 0
        fi
    :: atomic { !is_ending && !is_awake -> known_wake_ups = wake_ups; is_waiting = true };
end:    atomic { wake_ups != known_wake_ups -> known_wake_ups = 0; is_waiting = false }
    od
}

active proctype shutdown() {
    if
    :: atomic { is_ending = true; has_worker = false; wake_ups = (wake_ups + 1) % 8 };
        has_ended
    :: true -> timeout -> assert(callers_left == 0 && !(is_waiting && is_awake))
    fi
}
