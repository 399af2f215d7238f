# Options are checked by the code that will read them in the traced program.
CLI_OBJECTS += $(call objects,preload/quantities.c)
