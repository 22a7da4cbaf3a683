/*
 * A Spin model of spin.c. Three threads use a mutex and a condition variable, which work as the
 * SDK's do: a waiter joins a queue, and waits until it finds that its turn has come. Two threads
 * wait for the condition, and the third broadcasts it. An atomic block is one
 * instruction, or holds one of the SDK's spin locks.
 *
 * A spin only reads, so here it is any delay before must_sleep. Whether spinning pays is a free
 * choice. The host's event is a semaphore, and the host may also end a sleep that nobody has woken.
 *
 * Checked: no wake-up is lost, so every thread ends; the count is -1 only during a sleep; and no
 * more wake ocalls are made than sleeps. Each #ifdef breaks the code, to show that these can fail.
 */
#define THREADS 3
#define NOBODY THREADS

short count[THREADS];     /* bundlegen_spin_event */
byte host_event[THREADS];
byte early_ends = 2;      /* how many sleeps the host may still end unasked */
byte sleeps_less_wake_ocalls[THREADS];

byte owner = NOBODY;
chan mutex_queue = [THREADS] of { byte };
bool awaits_condition[THREADS], is_ready;

inline must_sleep() {
#ifdef LOOKS_THEN_SLEEPS
    sleeps = count[_pid] <= 0;
    atomic {
        count[_pid]--;
        if
        :: sleeps -> count[_pid] = -1; sleeps_less_wake_ocalls[_pid]++
        :: else
        fi
    }
#else
    atomic {
        assert(count[_pid] >= 0);
        sleeps = count[_pid] <= 0;
        count[_pid]--;
        sleeps_less_wake_ocalls[_pid] = sleeps_less_wake_ocalls[_pid] + sleeps
    }
#endif
}

inline must_wake(thread) {
    atomic {
        wakes = count[thread] < 0;
#ifdef KEEPS_NO_WAKE_UP
        count[thread] = 0
#else
        count[thread]++
#endif
#ifdef ALWAYS_CROSSES
        ; wakes = true
#endif
    }
}

inline set_ocall(thread) {
    atomic {
        assert(sleeps_less_wake_ocalls[thread] > 0);
        sleeps_less_wake_ocalls[thread]--;
        host_event[thread]++;
        wakes = false
    }
}

/* The wait ocall, and bundlegen_spin_end_sleep. */
inline sleep() {
    if
    :: atomic { host_event[_pid] > 0 -> host_event[_pid]--; sleeps = false }
    :: atomic { early_ends > 0 -> early_ends--; sleeps = false }
    fi;
#ifndef NO_END_OF_SLEEP
    count[_pid] = (count[_pid] == -1 -> 0 : count[_pid])
#endif
}

inline wait() {
    must_sleep();
    if
    :: sleeps -> sleep()
    :: else
    fi
}

inline set(thread) {
    must_wake(thread);
    if
    :: wakes -> set_ocall(thread)
    :: else
    fi
}

inline setwait(thread) {
    must_wake(thread);
    if
    :: !wakes -> wait()
    :: wakes -> set_ocall(thread); wait() /* spinning pays */
    :: wakes ->
        must_sleep();
        if
        :: sleeps -> set_ocall(thread); sleep()
#ifdef SETWAIT_FORGETS_WAITER
        :: else
#else
        :: else -> set_ocall(thread)
#endif
        fi
    fi
}

inline lock() {
    do
    :: atomic {
            if
            :: owner == NOBODY && empty(mutex_queue) -> owner = _pid; break
            :: owner == NOBODY && mutex_queue ? [eval(_pid)] ->
                mutex_queue ? _;
                owner = _pid;
                break
            :: owner != NOBODY || (len(mutex_queue) > 0 && !(mutex_queue ? [eval(_pid)])) ->
                if
                :: mutex_queue ?? [eval(_pid)]
                :: else -> mutex_queue ! _pid
                fi
            fi
        };
        wait()
    od
}

/* Leaves the thread that must be woken in `next`. */
inline release() {
    atomic {
        owner = NOBODY;
        if
        :: nempty(mutex_queue) -> mutex_queue ? <next>
        :: empty(mutex_queue) -> next = NOBODY
        fi
    }
}

inline unlock() {
    release();
    if
    :: next != NOBODY -> set(next)
    :: else
    fi
}

active [2] proctype waiter() {
    bool sleeps, wakes;
    byte next;
    lock();
    if
    :: !is_ready ->
        atomic { awaits_condition[_pid] = true; release() };
        if
        :: next != NOBODY -> setwait(next)
        :: else -> wait()
        fi;
        do
        :: awaits_condition[_pid] -> wait()
        :: else -> break
        od;
        lock()
    :: else
    fi;
    unlock()
}

active proctype waker() {
    bool sleeps, wakes, is_waiting[2], is_asleep[2];
    byte next, i;
    lock();
    is_ready = true;
    unlock();
    atomic {
        for (i : 0 .. 1) {
            is_waiting[i] = awaits_condition[i];
            awaits_condition[i] = false
        }
    }
    /* bundlegen_spin_set_multiple */
    for (i : 0 .. 1) {
        if
        :: is_waiting[i] -> must_wake(i); is_asleep[i] = wakes
        :: else
        fi
    }
    for (i : 0 .. 1) {
        if
        :: is_asleep[i] -> set_ocall(i)
        :: else
        fi
    }
}
