/* The errors that the simulator can return. The runtime and the driver number them alike. */
#ifndef SIM_ERRORS_H
#define SIM_ERRORS_H

struct sim_error {
    int code;
    const char *runtime_name, *driver_name, *text;
};

const struct sim_error *sim_find_error(int code);

#endif
