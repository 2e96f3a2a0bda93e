#ifndef TENSORVET_REBIND_H
#define TENSORVET_REBIND_H

/* Makes the C library's own symbols of this name lead to `replacement`, if they lead to `original`.
 *
 * A library that is opened with RTLD_DEEPBIND, or a dlsym() on the C library as ctypes makes, would
 * otherwise get past the replacement, and hand its blocks to a `free` that does not know them. */
void rebind_in_libc(const char* name, const void* original, const void* replacement);

#endif
