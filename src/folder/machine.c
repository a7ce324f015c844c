#include "folder/machine.h"

#include <sys/utsname.h>

#include "sys/files.h"
#include "sys/kernel.h"

enum { MAX_FILE_BYTES = 64 * 1024, MAX_CPUS = 8192 };

struct probe {
    struct ql_text *json;
    const char *root;
    const char *const *environment;
    struct ql_arena *arena;
    unsigned gpu_count;
};

void ql_json_add_member(struct ql_text *json, const char *name, ql_span value)
{
    if (!value.length)
        return;
    ql_text_format(json, ",\n  \"%s\": ", name);
    ql_text_add_json(json, value);
}

__attribute__((format(printf, 2, 3))) static const char *path_of(const struct probe *probe, const char *format, ...)
{
    char buffer[PATH_MAX];
    struct ql_text path = QL_TEXT(buffer);
    va_list args;
    ql_text_add(&path, ql_span_of(probe->root));
    va_start(args, format);
    ql_text_vformat(&path, format, args);
    va_end(args);
    return ql_span_of(ql_arena_copy(probe->arena, ql_text_span(&path))).bytes;
}

#define READ(probe, ...) ql_span_trim(ql_read_file(path_of(probe, __VA_ARGS__), MAX_FILE_BYTES, (probe)->arena))

/* The rest of the line after `key`, without surrounding blanks, a leading colon or quotes. */
static ql_span value_after(ql_span text, const char *key)
{
    size_t found = ql_span_find(text, ql_span_of(key));
    ql_span rest = ql_span_from(text, found == QL_NOT_FOUND ? text.length : found + strlen(key));
    ql_span value = ql_span_trim(ql_span_split(&rest, '\n'));
    value = ql_span_trim(ql_span_from(value, ql_span_at(value, 0) == ':'));
    if (ql_span_at(value, 0) != '"')
        return value;
    value = ql_span_from(value, 1);
    return ql_span_split(&value, '"');
}

static ql_span leading_version(ql_span text)
{
    size_t length = 0;
    while (ql_is_digit(ql_span_at(text, length)) ||
           (ql_span_at(text, length) == '.' && ql_is_digit(ql_span_at(text, length + 1))))
        length++;
    return ql_span_first(text, length);
}

static void add_gpu(struct probe *probe, const char *vendor, ql_span model)
{
    ql_text_format(probe->json, "%s\n    {\"vendor\": \"%s\", \"model\": ", probe->gpu_count++ ? "," : "", vendor);
    if (model.length)
        ql_text_add_json(probe->json, model);
    ql_text_add(probe->json, model.length ? QL_SPAN("}") : QL_SPAN("null}"));
}

static bool add_nvidia_gpu(const char *name, void *context)
{
    struct probe *probe = context;
    add_gpu(probe, "nvidia", value_after(READ(probe, "/proc/driver/nvidia/gpus/%s/information", name), "Model"));
    return true;
}

/* A fallback for sandboxes that have /dev/nvidiaN but no /proc/driver/nvidia. */
static bool add_nvidia_device(const char *name, void *context)
{
    uint64_t number;
    if (ql_span_starts(ql_span_of(name), "nvidia") && ql_span_to_number(ql_span_of(name + strlen("nvidia")), &number))
        add_gpu(context, "nvidia", QL_SPAN(""));
    return true;
}

static bool add_amd_gpu(const char *name, void *context)
{
    struct probe *probe = context;
    ql_span properties = READ(probe, "/sys/class/kfd/kfd/topology/nodes/%s/properties", name);
    uint64_t simd_count;
    if (ql_span_to_number(value_after(properties, "simd_count"), &simd_count) && simd_count) {
        ql_span minor = value_after(properties, "drm_render_minor");
        add_gpu(probe, "amd", READ(probe, "/sys/class/drm/renderD%.*s/device/product_name", QL_SPAN_ARGS(minor)));
    }
    return true;
}

static void add_gpus(struct probe *probe)
{
    ql_text_add(probe->json, QL_SPAN(",\n  \"gpus\": ["));
    ql_each_entry(path_of(probe, "/proc/driver/nvidia/gpus"), add_nvidia_gpu, probe);
    if (!probe->gpu_count)
        ql_each_entry(path_of(probe, "/dev"), add_nvidia_device, probe);
    ql_each_entry(path_of(probe, "/sys/class/kfd/kfd/topology/nodes"), add_amd_gpu, probe);
    ql_text_add(probe->json, probe->gpu_count ? QL_SPAN("\n  ]") : QL_SPAN("]"));
}

static ql_span driver_version(const struct probe *probe)
{
    ql_span banner = READ(probe, "/proc/driver/nvidia/version");
    for (ql_span words = ql_span_split(&banner, '\n'); words.length;) {
        ql_span word = ql_span_split(&words, ' ');
        if (word.length > 3 && leading_version(word).length == word.length)
            return word;
    }
    return READ(probe, "/sys/module/amdgpu/version");
}

static const char *home_of(const struct probe *probe, const char *variable, const char *fallback)
{
    const char *home = ql_env_find(probe->environment, ql_span_of(variable));
    return home && *home == '/' ? home : fallback;
}

/* The installed version. ql_run_json_add_cuda later replaces this and cuDNN's with the versions that the job loads. */
static ql_span cuda_version(const struct probe *probe)
{
    const char *home = home_of(probe, "CUDA_HOME", "/usr/local/cuda");
    ql_span version = value_after(READ(probe, "%s/version.json", home), "\"version\"");
    if (!version.length)
        version = value_after(READ(probe, "%s/version.txt", home), "CUDA Version");
    return version.length ? version : ql_span_of(ql_env_find(probe->environment, QL_SPAN("CUDA_VERSION")));
}

static ql_span cudnn_version(const struct probe *probe)
{
    const char *prefixes[] = {home_of(probe, "CONDA_PREFIX", "/usr"), home_of(probe, "CUDA_HOME", "/usr/local/cuda"),
                              "/usr"};
    for (size_t i = 0; i < QL_COUNT(prefixes); i++) {
        ql_span header = READ(probe, "%s/include/cudnn_version.h", prefixes[i]);
        char buffer[64];
        struct ql_text version = QL_TEXT(buffer);
        ql_text_format(&version, "%.*s.%.*s.%.*s", QL_SPAN_ARGS(value_after(header, "#define CUDNN_MAJOR")),
                       QL_SPAN_ARGS(value_after(header, "#define CUDNN_MINOR")),
                       QL_SPAN_ARGS(value_after(header, "#define CUDNN_PATCHLEVEL")));
        if (ql_is_digit(buffer[0]))
            return ql_span_of(ql_arena_copy(probe->arena, ql_text_span(&version)));
    }
    return QL_SPAN("");
}

static unsigned usable_cpus(void)
{
    unsigned long allowed[MAX_CPUS / 64] = {0};
    unsigned count = 0;
    QL_SYSCALL(sched_getaffinity, 0, sizeof allowed, allowed);
    for (size_t i = 0; i < QL_COUNT(allowed); i++)
        count += (unsigned)__builtin_popcountl(allowed[i]);
    return count;
}

void ql_machine_describe(struct ql_text *json, const char *root, const char *const *environment, struct ql_arena *arena)
{
    struct probe probe = {json, root, environment, arena, 0};
    struct utsname system = {0};
    QL_SYSCALL(uname, &system);
    ql_span os = value_after(READ(&probe, "/etc/os-release"), "PRETTY_NAME=");
    ql_json_add_member(json, "kernel", ql_span_of(system.release));
    ql_json_add_member(json, "os", os.length ? os : ql_span_of(system.sysname));
    ql_json_add_member(json, "arch", ql_span_of(system.machine));
    ql_text_format(json, ",\n  \"cpus\": %u", usable_cpus());
    ql_json_add_member(json, "cpu_model", value_after(READ(&probe, "/proc/cpuinfo"), "model name"));
    add_gpus(&probe);
    ql_json_add_member(json, "driver", driver_version(&probe));
    ql_json_add_member(json, "cuda", cuda_version(&probe));
    ql_json_add_member(json, "cudnn", cudnn_version(&probe));
    ql_json_add_member(json, "rocm", READ(&probe, "%s/.info/version", home_of(&probe, "ROCM_PATH", "/opt/rocm")));
}
