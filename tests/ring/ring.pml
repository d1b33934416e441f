/*
 * The ring of lib/ktrace/ring/ring.h on a machine that reorders stores and loads: the writer, and a
 * reader each of whose passes retains or consumes. Barriers carry the labels that they have in C.
 *
 * The writer's stores go into a numbered log, and a load may return *any* store to its word that the
 * reader is not yet bound to have seen replaced. So stores arrive in any order and loads may be
 * early. Only barriers bind: a release marks a store with all that came before it, and an acquire
 * of that store makes those visible.
 *
 * Memory starts out holding whole blocks of an older boot.
 */
#define SLOTS 3
#define BLOCKS 5
#define RECORDS 1 /* in a block after the first, which has two */
#define PASSES 2
#define OLD 99

#define HEAD 0
#define OPENED 1
#define SEQUENCE(slot) (2 + 5 * (slot))
#define FILL(slot) (3 + 5 * (slot))
#define FIRST(slot) (4 + 5 * (slot)) /* the events before this block */
#define RECORD(slot, index) (5 + 5 * (slot) + (index))
#define WORDS (2 + 5 * SLOTS)
#define NEXT(slot) (((slot) + 1) % SLOTS)
#define MAX(a, b) ((a) > (b) -> (a) : (b))

typedef store {
    byte value;
    byte previous; /* the store that it replaced */
    byte released; /* stores up to this one come with it */
};

store log[80];
byte stores;
byte newest[WORDS];
byte fenced;

byte visible;     /* to the reader: every store up to this one */
byte acquirable;  /* what its next fence makes visible */
byte seen[WORDS]; /* a word's loads never go back */

byte tail_sequence = 1;
bool circular;

inline append(word, new_value, with)
{
    d_step {
        stores++;
        log[stores].value = new_value;
        log[stores].previous = newest[word];
        log[stores].released = with;
        newest[word] = stores
    }
}

#define STORE(word, value) append(word, value, fenced)
#define RELEASE(word, value) append(word, value, stores)
#define RELEASE_FENCE() fenced = stores

inline make_visible(upto)
{
    d_step {
        visible = MAX(visible, upto);
        for (at : 0 .. WORDS - 1) {
            seen[at] = seen[at] * (seen[at] > visible)
        }
        at = 0
    }
}

inline fetch(word, into, acquire)
{
    atomic {
        at = newest[word];
        do
        :: at > visible && at > seen[word] -> at = log[at].previous
        :: break
        od;
        into = log[at].value;
        seen[word] = at;
        acquirable = MAX(acquirable, log[at].released);
        make_visible(acquire * log[at].released)
    }
}

#define LOAD(word, into) fetch(word, into, false)
#define ACQUIRE(word, into) fetch(word, into, true)
#define ACQUIRE_FENCE() make_visible(acquirable)

/* The writer always sees its own stores. */
#define OWN(word) log[newest[word]].value

inline start_block(slot, sequence)
{
    STORE(SEQUENCE(slot), 0);
    RELEASE_FENCE(); /* [intact] */
    STORE(FILL(slot), 0);
    STORE(FIRST(slot), events);
    RELEASE(SEQUENCE(slot), sequence); /* [fresh] */
    if
    :: slot >= OWN(OPENED) ->
        RELEASE(OPENED, slot + 1); /* [fresh] */
    :: else
    fi;
    RELEASE(HEAD, slot); /* [fresh] */
}

proctype writer()
{
    byte head, events, fill;
    byte number = 1;

    do
    :: fill < (number == 1 -> 2 : RECORDS) ->
        STORE(RECORD(head, fill), events);
        RELEASE(FILL(head), fill + 1); /* [finished] */
        d_step { fill++; events++ }
    :: else ->
        /* Waiting here stands for dropping events, which changes no block. */
end:    number < BLOCKS && (circular || NEXT(head) >= OWN(OPENED) ||
                            OWN(SEQUENCE(NEXT(head))) < tail_sequence); /* [consumed] */
        d_step { head = NEXT(head); number++; fill = 0 }
        start_block(head, number)
    od
}

inline copy_block(from, with_records)
{
    ACQUIRE(SEQUENCE(from), sequence); /* [fresh] */
    ACQUIRE(FILL(from), fill); /* [finished] */
    if
    :: sequence == 0 -> whole = false
    :: else ->
        LOAD(FIRST(from), first);
        if
        :: with_records && fill > 0 -> LOAD(RECORD(from, 0), records[0])
        :: else
        fi;
        if
        :: with_records && fill > 1 -> LOAD(RECORD(from, 1), records[1])
        :: else
        fi;
        ACQUIRE_FENCE(); /* [intact] */
        LOAD(SEQUENCE(from), again);
        d_step { whole = again == sequence; again = 0 }
    fi
}

inline forget_copy()
{
    d_step { sequence = 0; fill = 0; first = 0; records[0] = 0; records[1] = 0; whole = false }
}

inline find_end()
{
    do
    :: ACQUIRE(HEAD, end_slot); /* [fresh] */
        copy_block(end_slot, false);
        LOAD(HEAD, again);
        d_step { whole = whole && again == end_slot; again = 0 }
        if
        :: whole -> break
        :: else -> forget_copy()
        fi
    od;
    assert(first == (sequence == 1 -> 0 : 2 + (sequence - 2) * RECORDS));
    assert(fill <= (sequence == 1 -> 2 : RECORDS));
    d_step { end_sequence = sequence; end_fill = fill; end_events = first + fill }
    forget_copy()
}

/* Follows the writer's path and, after a miss, sweeps the slots once. */
inline find_block()
{
    ACQUIRE(OPENED, opened); /* [fresh] */
    if
    :: following ->
        if
        :: slot < opened -> copy_block(slot, true)
        :: else
        fi;
        if
        :: whole && sequence == next_sequence -> slot = NEXT(slot)
        :: else -> forget_copy(); d_step { following = false; left = SLOTS; slot = NEXT(end_slot) }
        fi
    :: else
    fi;
    do
    :: !whole && left > 0 ->
        if
        :: slot < opened -> copy_block(slot, true)
        :: else
        fi;
        if
        :: whole && sequence >= next_sequence && sequence <= end_sequence
        :: else -> forget_copy()
        fi;
        d_step { left--; slot = NEXT(slot) }
    :: else -> break
    od;
    opened = 0
}

inline deliver()
{
    d_step {
        fill = (sequence == end_sequence -> end_fill : fill);
        next_fill = (sequence == next_sequence -> next_fill : 0);
        /* Nothing repeats, and only a circular ring has gaps. */
        assert(first + next_fill == next_event || circular && first + next_fill > next_event);
        assert(next_fill > 0 || fill < 1 || records[0] == first);
        assert(fill < 2 || records[1] == first + 1);
        next_event = first + fill;
        assert(next_event <= end_events);
        if
        :: sequence == end_sequence -> next_sequence = sequence; next_fill = fill; slot = end_slot
        :: else -> next_sequence = sequence + 1; next_fill = 0
        fi
    }
}

inline consume()
{
    if
    :: consuming ->
        d_step {
            tail_fill = next_fill; tail_slot = slot; tail_event = next_event;
            tail_sequence = next_sequence /* [consumed] */
        }
    :: else
    fi
}

proctype reader()
{
    byte at, pass, sequence, again, fill, first, records[2], opened, slot, left;
    byte end_slot, end_sequence, end_fill, end_events;
    byte next_sequence, next_fill, next_event, tail_fill, tail_slot, tail_event;
    bool whole, following, consuming;

    for (pass : 1 .. PASSES) {
        if
        :: consuming = true
        :: pass == PASSES -> consuming = false
        fi;
        find_end();
        d_step {
            assert(end_events >= tail_event);
            next_sequence = tail_sequence; next_fill = tail_fill; next_event = tail_event;
            slot = tail_slot; following = true; left = 0
        }
        do
        :: next_sequence != end_sequence || next_fill != end_fill ->
            find_block();
            if
            :: whole -> deliver(); forget_copy(); consume()
            :: else -> break
            fi
        :: else -> break
        od;
        atomic {
            assert(circular || next_event == end_events);
            next_sequence = end_sequence; next_fill = end_fill; next_event = end_events;
            slot = end_slot
        }
        consume()
    }
}

init
{
    byte index;
    byte events = 0;

    atomic {
        for (index : 0 .. SLOTS - 1) {
            STORE(SEQUENCE(index), index + 1);
            STORE(FILL(index), 2);
            STORE(FIRST(index), OLD);
            STORE(RECORD(index, 0), OLD);
            STORE(RECORD(index, 1), OLD)
        }
        start_block(0, 1);
        visible = stores;
        fenced = stores;
        acquirable = stores;
        if
        :: circular = false
        :: circular = true
        fi;
        run writer();
        run reader()
    }
}
