#include "cli/dev/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <sys/file.h>
#include <unistd.h>

#include "common/base/digest.h"

bool folder_open(struct folder *folder, const char *path, struct problem *problem)
{
    folder->path = path ? g_canonicalize_filename(path, NULL)
                        : g_build_filename(g_get_user_data_dir(), "reviewfleet", "dev", NULL);
    g_autofree char *lock_path = folder_file(folder, "lock");
    folder->lock = g_mkdir_with_parents(folder->path, 0700) ? -1 : open(lock_path, O_CREAT | O_RDWR | O_CLOEXEC, 0600);
    if (folder->lock < 0)
        return problem_set(problem, "dev_failed", "cannot keep data in %s: %s", folder->path, g_strerror(errno));
    return flock(folder->lock, LOCK_EX | LOCK_NB) == 0 ||
           problem_set(problem, "dev_failed", "another 'reviewfleet dev' is using %s; stop it, or pass another --data",
                       folder->path);
}

void folder_close(struct folder *folder)
{
    if (folder->path && folder->lock >= 0)
        close(folder->lock);
    g_clear_pointer(&folder->path, g_free);
}

char *folder_file(const struct folder *folder, const char *name)
{
    return g_build_filename(folder->path, name, NULL);
}

bool folder_write(const struct folder *folder, const char *name, const char *text, struct problem *problem)
{
    g_autofree char *path = folder_file(folder, name);
    g_autoptr(GError) error = NULL;
    return g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0600, &error) ||
           problem_set(problem, "dev_failed", "%s", error->message);
}

char *folder_secret(const struct folder *folder, const char *name, struct problem *problem)
{
    g_autofree char *path = folder_file(folder, name);
    g_autofree char *secret = NULL;
    if (g_file_get_contents(path, &secret, NULL, NULL)) {
        /* It goes into a shell's `export`, a URL and two configuration files without any quoting. */
        if (g_regex_match_simple("^[A-Za-z0-9_-]+$", g_strstrip(secret), 0, 0))
            return g_steal_pointer(&secret);
        problem_set(problem, "dev_failed", "%s must hold only letters, digits, _ and -; delete it for a new one", path);
        return NULL;
    }
    secret = g_malloc(DIGEST_SIZE);
    random_hex(secret, DIGEST_SIZE);
    return folder_write(folder, name, secret, problem) ? g_steal_pointer(&secret) : NULL;
}
