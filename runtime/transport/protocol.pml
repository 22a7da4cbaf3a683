/*
 * The mailbox protocol of post.h and serve.h, and a worker's life in host/worker.h, for spin.
 * Two callers make CALLS calls each; one worker serves, sleeps and is woken; a shutdown may come at
 * any time. Every time-out is a free choice. An atomic block is one instruction, or holds the lock.
 *
 * Checked: each call runs exactly once, with its own arguments; nobody is stuck at the end; and a
 * worker that has been woken never sleeps on. NO_TICKET and NO_BELL break the protocol, to show
 * that these checks can fail.
 */
#define CALLS 2

byte header[2];   /* the number of the call asked for, or 0 once it is answered */
byte payload[2];
byte ticket[2];   /* the number of the last call taken */
byte runs[2 * (CALLS + 1)];
bool attended, is_awake, is_retiring, has_ended, is_waiting;
byte bell, callers_left = 2;

#define RUNS(box, number) runs[(box) * (CALLS + 1) + (number)]

inline wake() {
    atomic {
        if
        :: !is_awake && !is_retiring ->
            is_awake = true;
            attended = true;
#ifndef NO_BELL
            bell = (bell + 1) % 8
#endif
        :: else
        fi
    }
}

active [2] proctype caller() {
    byte number, taken;
    for (number : 1 .. CALLS) {
        if
        :: attended ->
            taken++;
            payload[_pid] = number;
            header[_pid] = taken;
            if
            :: header[_pid] == 0
            :: true -> /* patience runs out */
                if
#ifdef NO_TICKET
                :: header[_pid] != 0 -> RUNS(_pid, number)++
                :: header[_pid] == 0
#else
                :: atomic { ticket[_pid] == taken - 1 -> ticket[_pid] = taken };
                    RUNS(_pid, number)++
                :: ticket[_pid] == taken -> header[_pid] == 0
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

inline serve(box) {
    seen = ticket[box];
    asked = header[box];
    atomic {
        is_mine = asked == seen + 1 && ticket[box] == seen;
        if
        :: is_mine -> ticket[box] = asked
        :: else
        fi
    }
    if
    :: is_mine ->
        RUNS(box, payload[box])++;
        assert(RUNS(box, payload[box]) == 1);
        header[box] = 0
    :: else
    fi;
    atomic { seen = 0; asked = 0; is_mine = false }
}

active proctype worker() {
    byte seen, asked, heard;
    bool is_mine;
    do
    :: atomic { is_retiring -> attended = false; has_ended = true; break }
    :: !is_retiring && is_awake ->
        serve(0);
        serve(1);
        if
        :: atomic { is_awake = false; attended = false } /* idle for too long */
        :: callers_left > 0
        fi
    :: atomic { !is_retiring && !is_awake -> heard = bell; is_waiting = true };
end:    atomic { bell != heard -> heard = 0; is_waiting = false }
    od
}

active proctype ending() {
    if
    :: atomic { is_retiring = true; attended = false; bell = (bell + 1) % 8 };
        has_ended
    :: true -> timeout -> assert(callers_left == 0 && !(is_waiting && is_awake))
    fi
}
