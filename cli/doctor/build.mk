# The doctor looks for CUPTI exactly as the preloaded object does.
CLI_OBJECTS += $(call objects,preload/cupti/find.c)
