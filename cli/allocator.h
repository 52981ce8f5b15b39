/* How the program, unlike the library, may set up malloc. */
#pragma once

void allocator_tune(void);
