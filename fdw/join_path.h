/* Makes the planner aware that a hash join with a small inner side filters the scans on its outer side. */
#ifndef S3FILE_JOIN_PATH_H
#define S3FILE_JOIN_PATH_H

#pragma GCC visibility push(hidden)

extern void install_join_paths(void);

#pragma GCC visibility pop

#endif
