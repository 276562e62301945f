#pragma once

// Marks what the compiled library exports. Exceptions and polymorphic bases carry it too, so that their
// type information is the same on both sides of a shared library's boundary.
#ifdef BELLOWS_SHARED
#define BELLOWS_DECL __attribute__((visibility("default")))
#else
#define BELLOWS_DECL
#endif
