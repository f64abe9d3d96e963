# It sets its own flags, and strips what it links.
CFLAGS = -O2 -flto -MMD
STRIP = -s

program: main.o libcount.so
	$(CC) $(CFLAGS) $(STRIP) -o $@ main.o -L. -lcount -Wl,-rpath,'$$ORIGIN'

libcount.so: count.c
	$(CC) $(CFLAGS) $(STRIP) -shared -fPIC -o $@ count.c

-include main.d
