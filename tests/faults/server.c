/* One thread serves whole requests in turn. It allocates only inside the C library, where no fault
 * strikes. An object's file is named by its key, with `|` for `/`. */
#include "server.h"

#include <arpa/inet.h>
#include <dirent.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/mutex.h"
#include "calls.h"
#include "store/remote/client.h"
#include "support.h"

enum { HEAD_BYTES = 4096, KEY_BYTES = 256, PAGE_KEYS = 7, BODY_BYTES = 1 << 20 };

typedef struct Key {
    char text[KEY_BYTES];
} Key;

typedef struct Exchange {
    char head[HEAD_BYTES], line[HEAD_BYTES];
    char body[BODY_BYTES];
    size_t body_size;
    FILE *headers, *reply;
} Exchange;

static struct {
    pthread_mutex_t lock;
    int listener, events;
    char harmed_line[HEAD_BYTES];
    Exchange exchange;
} server = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* ---- Keys ---- */

static Key unescape(const char *text, const char *stops) {
    Key key = {0};
    for (size_t size = 0; text && *text && !strchr(stops, *text) && size < KEY_BYTES - 1; size++) {
        bool is_escaped = *text == '%';
        key.text[size] =
            (char)(is_escaped ? strtol((char[]){text[1], text[2], 0}, NULL, 16) : *text);
        text += is_escaped ? 3 : 1;
    }
    return key;
}

static const char *after(const char *text, const char *part) {
    const char *found = strstr(text, part);
    return found ? found + strlen(part) : NULL;
}

static void replace_all(char *text, char old, char new) {
    for (; (text = strchr(text, old)); text++)
        *text = new;
}

static Key file_of(Key key) {
    Key file;
    replace_all(key.text, '/', '|');
    snprintf(file.text, KEY_BYTES, "bucket/%.240s", key.text);
    return file;
}

static void print_time(const char *format, time_t seconds, FILE *out) {
    char text[128];
    strftime(text, sizeof text, format, gmtime_r(&seconds, &(struct tm){0}));
    fputs(text, out);
}

/* ---- Answers, each of which gives the status ---- */

static int compare_keys(const void *a, const void *b) {
    return strcmp((*(struct dirent *const *)a)->d_name, (*(struct dirent *const *)b)->d_name);
}

static void list_object(Key key, FILE *out) {
    struct stat info = {0};
    stat(file_of(key).text, &info);
    fprintf(out, "<Contents><Key>%s</Key><Size>%ld</Size>", key.text, info.st_size);
    print_time("<LastModified>%FT%T.000Z</LastModified></Contents>", info.st_mtime, out);
}

static int list(const Exchange *exchange) {
    const char *line = exchange->line, *token = after(line, "continuation-token=");
    Key prefix = unescape(after(line, "prefix="), "& ");
    Key last = unescape(token ? token : after(line, "start-after="), "& ");
    struct dirent **files;
    int count = scandir("bucket", &files, NULL, NULL), listed = 0;
    for (int i = 0; i < count; i++)
        replace_all(files[i]->d_name, '|', '/');
    qsort(files, (size_t)count, sizeof(struct dirent *), compare_keys);
    fputs("<ListBucketResult>", exchange->reply);
    for (int i = 0; i < count; free(files[i++])) {
        Key key = {0};
        memcpy(key.text, files[i]->d_name, strlen(files[i]->d_name));
        if (files[i]->d_type != DT_REG || !has_prefix(key.text, prefix.text))
            continue;
        char *slash = strstr(line, "delimiter=") ? strchr(key.text + strlen(prefix.text), '/') : 0;
        if (slash)
            slash[1] = 0;
        if (strcmp(key.text, last.text) <= 0 || ++listed > PAGE_KEYS)
            continue;
        last = key;
        if (slash)
            fprintf(exchange->reply, "<CommonPrefixes><Prefix>%s</Prefix></CommonPrefixes>",
                    key.text);
        else
            list_object(key, exchange->reply);
    }
    free(files);
    fprintf(exchange->reply,
            "<IsTruncated>%s</IsTruncated><NextContinuationToken>%s</NextContinuationToken>"
            "</ListBucketResult>",
            listed > PAGE_KEYS ? "true" : "false", last.text);
    return 200;
}

static int get(Exchange *exchange, const char *path) {
    struct stat info;
    if (stat(path, &info) != 0 || !S_ISREG(info.st_mode))
        return 404;
    FILE *file = fopen(path, "r");
    size_t size = fread(exchange->body, 1, BODY_BYTES, file);
    fclose(file);
    fprintf(exchange->headers, "ETag: \"%ld-%ld\"\r\n", info.st_mtime, info.st_mtim.tv_nsec);
    print_time("Last-Modified: %a, %d %b %Y %T GMT\r\n", info.st_mtime, exchange->headers);
    char *range = (char *)after(exchange->head, "range: bytes=");
    size_t first = range ? strtoul(range, &range, 10) : 0;
    size_t end = range ? strtoul(range + 1, NULL, 10) + 1 : size;
    end = MIN(end, size);
    if (range && first >= size)
        return 416;
    if (range)
        fprintf(exchange->headers, "Content-Range: bytes %zu-%zu/%zu\r\n", first, end - 1, size);
    fwrite(exchange->body + first, 1, end - first, exchange->reply);
    return range ? 206 : 200;
}

static int put(const Exchange *exchange, const char *path) {
    FILE *file = fopen(path, strstr(exchange->head, "if-none-match: *") ? "wx" : "w");
    if (!file)
        return 412;
    fwrite(exchange->body, 1, exchange->body_size, file);
    fclose(file);
    return 200;
}

static int answer(Exchange *exchange) {
    const char *line = exchange->line;
    Key file = file_of(unescape(after(line, " /bucket/"), "? "));
    if (strstr(line, "list-type="))
        return list(exchange);
    if (has_prefix(line, "GET") || has_prefix(line, "HEAD"))
        return get(exchange, file.text);
    if (has_prefix(line, "PUT"))
        return put(exchange, file.text);
    if (has_prefix(line, "DELETE"))
        unlink(file.text);
    for (const char *key = exchange->body; (key = after(key, "<Key>"));)
        unlink(file_of(unescape(key, "<")).text);
    fputs("<DeleteResult/>", exchange->reply);
    return 200;
}

/* ---- Connections ---- */

/* A client sends nothing more until it has its reply. */
static bool receive(int connection, Exchange *exchange) {
    ssize_t size = recv(connection, exchange->head, HEAD_BYTES - 1, MSG_PEEK);
    exchange->head[MAX(size, 0)] = 0;
    char *end = (char *)after(exchange->head, "\r\n\r\n");
    if (!end || recv(connection, exchange->head, (size_t)(end - exchange->head), 0) < 0)
        return false;
    *end = 0;
    snprintf(exchange->line, HEAD_BYTES, "%.*s", (int)strcspn(exchange->head, "\r"),
             exchange->head);
    const char *length = after(exchange->head, "Content-Length: ");
    size = length ? strtol(length, NULL, 10) : 0;
    if (size >= BODY_BYTES ||
        (size && recv(connection, exchange->body, (size_t)size, MSG_WAITALL) != size))
        return false;
    exchange->body_size = (size_t)size;
    exchange->body[size] = 0;
    return true;
}

static bool is_harmed(const char *line) {
    if (faults.kind == CALL_REQUEST && faults.has_struck && faults.spell == SPELL_PAST_RETRIES)
        return strcmp(line, server.harmed_line) == 0;
    snprintf(server.harmed_line, HEAD_BYTES, "%s", line);
    return fault_strikes(CALL_REQUEST);
}

/* Whether the connection stays open. */
static bool serve(int connection) {
    Exchange *exchange = &server.exchange;
    if (!receive(connection, exchange))
        return false;
    Harm harm = is_harmed(exchange->line) ? faults.harm : HARM_COUNT;
    char *headers, *reply;
    size_t headers_size, size;
    exchange->headers = open_memstream(&headers, &headers_size);
    exchange->reply = open_memstream(&reply, &size);
    int status = harm == HARM_REFUSED ? 403 : harm == HARM_BUSY ? 500 : answer(exchange);
    fclose(exchange->headers);
    fclose(exchange->reply);
    int head_size =
        snprintf(exchange->head, HEAD_BYTES, "HTTP/1.1 %d -\r\n%sContent-Length: %zu\r\n\r\n",
                 status, headers, size);
    size = has_prefix(exchange->line, "HEAD") ? 0 : harm == HARM_CUT_REPLY ? size / 2 : size;
    if (harm != HARM_LOST_REPLY) {
        send(connection, exchange->head, (size_t)head_size, MSG_NOSIGNAL | (size ? MSG_MORE : 0));
        send(connection, reply, size, MSG_NOSIGNAL);
    }
    free(headers);
    free(reply);
    return harm != HARM_CUT_REPLY && harm != HARM_LOST_REPLY;
}

static void watch(int descriptor) {
    setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    epoll_ctl(server.events, EPOLL_CTL_ADD, descriptor,
              &(struct epoll_event){EPOLLIN, {.fd = descriptor}});
}

void server_settle(void) {
    LOCK_SCOPE(&server.lock);
    for (struct epoll_event event; epoll_wait(server.events, &event, 1, 0) == 1;) {
        if (event.data.fd == server.listener)
            watch(accept(server.listener, NULL, NULL));
        else if (!serve(event.data.fd))
            close(event.data.fd);
    }
}

static void *keep_serving(void *unused) {
    for (;; server_settle())
        epoll_wait(server.events, &(struct epoll_event){0}, 1, -1);
    return unused;
}

void server_start(void) {
    struct sockaddr_in address = {AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    server.listener = socket(AF_INET, SOCK_STREAM, 0);
    server.events = epoll_create1(0);
    assert_false(bind(server.listener, (struct sockaddr *)&address, size) ||
                 listen(server.listener, SOMAXCONN) ||
                 getsockname(server.listener, (struct sockaddr *)&address, &size));
    watch(server.listener);
    char url[32];
    snprintf(url, sizeof url, "http://127.0.0.1:%d", ntohs(address.sin_port));
    clearenv();
    setenv("HOME", "/nonexistent", true);
    setenv("AWS_ENDPOINT_URL", url, true);
    setenv("AWS_ACCESS_KEY_ID", "key-of-tests", true);
    setenv("AWS_SECRET_ACCESS_KEY", "secret-of-tests", true);
    setenv("AWS_EC2_METADATA_DISABLED", "true", true);
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, keep_serving, NULL), 0);
    pthread_detach(thread);
}
