/* folder.h: where `dev` keeps its reviews, its key and the settings that it writes. Only its owner can read them. */
#pragma once

#include "common/base/problem.h"

struct folder {
    char *path; /* absolute */
    int lock;   /* held until the process ends, however it ends */
};

/* Creates it if need be. False if another `dev` is using it. A NULL path is the user's data folder. */
bool folder_open(struct folder *folder, const char *path, struct problem *problem);
void folder_close(struct folder *folder);

char *folder_file(const struct folder *folder, const char *name);
bool folder_write(const struct folder *folder, const char *name, const char *text, struct problem *problem);
/* The secret kept in this file, which is made on first use. */
char *folder_secret(const struct folder *folder, const char *name, struct problem *problem);
