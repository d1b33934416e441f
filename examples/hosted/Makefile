# KTRACE is the folder with ktrace.c and ktrace.h, as `make dist` writes them.
KTRACE ?= ../../build/dist
CFLAGS ?= -O2 -g -Wall -Wextra
COMPILE = $(CC) $(CFLAGS) -pthread -I$(KTRACE) -DKTRACE_INSTRUMENT=1 -DKTRACE_SETTINGS=0

primes: main.o port.c port.h $(KTRACE)/ktrace.c
	$(COMPILE) $(filter-out %.h,$^) -o $@

# The program alone is instrumented: never the library or the port.
main.o: main.c port.h $(KTRACE)/ktrace.h
	$(COMPILE) -finstrument-functions -c $< -o $@
