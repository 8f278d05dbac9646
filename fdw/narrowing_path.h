/* Tells the planner what join keys and top-N will save when the plan runs. */
#ifndef S3FILE_NARROWING_PATH_H
#define S3FILE_NARROWING_PATH_H

#pragma GCC visibility push(hidden)

extern void install_narrowing_paths(void);

#pragma GCC visibility pop

#endif
