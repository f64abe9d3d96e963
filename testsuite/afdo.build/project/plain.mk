# It sets its own flags, and strips what it links.
CFLAGS = -O2 -flto -MMD

program: main.o libcount.so
	$(CC) $(CFLAGS) -s -o $@ main.o -L. -lcount -Wl,-rpath,'$$ORIGIN'

libcount.so: count.c
	$(CC) $(CFLAGS) -s -shared -fPIC -o $@ count.c

-include main.d
