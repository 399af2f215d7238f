#include "preload/session/state.h"

#define FROM(state) (1U << TC_SESSION_##state)

static const unsigned moves[] = {
    [TC_SESSION_OPENING] = FROM(IDLE),
    [TC_SESSION_WAITING] = FROM(OPENING) | FROM(RECORDING),
    [TC_SESSION_RECORDING] = FROM(OPENING) | FROM(WAITING),
    [TC_SESSION_STOPPED] = FROM(WAITING) | FROM(RECORDING),
    [TC_SESSION_SEALING] = FROM(STOPPED),
    [TC_SESSION_SEALED] = FROM(SEALING),
    [TC_SESSION_REPORTING] = FROM(SEALED),
    [TC_SESSION_DONE] = ~0U,
};

int tc_session_current_state;

bool tc_session_move(enum tc_session_state to)
{
    for (int from; moves[to] >> (from = TC_LOAD(tc_session_current_state)) & 1;) {
        if (TC_COMPARE_AND_SWAP(tc_session_current_state, from, (int)to))
            return true;
    }
    return false;
}
