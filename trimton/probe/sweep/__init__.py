"""The probe's part of a sweep: each kernel is compiled in a child, at most once, and the program goes on."""
