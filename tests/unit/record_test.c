/* What run.json says of the repository and the machine, read from a mock tree. */
#include <sched.h>
#include <sys/utsname.h>

#include "folder/git.h"
#include "folder/machine.h"
#include "unit/support/tree.h"
#include "unit/support/unit.h"

#define OLD "1111111111111111111111111111111111111111"
#define NEW "2222222222222222222222222222222222222222"

static void assert_head(const char *directory, const char *commit, const char *branch)
{
    struct ql_arena arena = ql_arena_on(&heap_platform);
    struct ql_git_head head;
    assert_true(ql_git_read_head(tree_path(directory), &head, &arena));
    assert_span(head.commit, commit);
    assert_span(head.branch, branch);
    ql_arena_release(&arena);
}

TEST(a_branch_is_unborn_packed_or_loose)
{
    tree_write("/repo/.git/HEAD", "ref: refs/heads/fix/a\n");
    assert_head("/repo", "", "fix/a");
    tree_write("/repo/.git/packed-refs",
               "# pack-refs with: peeled sorted\n" NEW " refs/heads/fix/ab\n^" NEW "\n" OLD " refs/heads/fix/a\n");
    assert_head("/repo", OLD, "fix/a");
    tree_write("/repo/.git/refs/heads/fix/a", NEW "\n");
    assert_head("/repo/src/deep", NEW, "fix/a");
}

TEST(a_detached_head_has_no_branch)
{
    tree_write("/.git/HEAD", OLD "\n");
    assert_head("/", OLD, "");
}

TEST(a_worktree_has_its_own_head_and_the_common_references)
{
    struct buffer pointer = {0};
    buffer_print(&pointer, "gitdir: %s\n", tree_path("/repo/.git/worktrees/side"));
    tree_write("/side/.git", pointer.bytes);
    tree_write("/repo/.git/HEAD", "ref: refs/heads/main\n");
    tree_write("/repo/.git/packed-refs", OLD " refs/heads/main\n" NEW " refs/heads/side\n");
    tree_write("/repo/.git/worktrees/side/HEAD", "ref: refs/heads/side\n");
    tree_write("/repo/.git/worktrees/side/commondir", "../..\n");
    assert_head("/side", NEW, "side");
    buffer_release(&pointer);
}

TEST(a_submodule_has_its_own_head)
{
    tree_write("/repo/.git/HEAD", OLD "\n");
    tree_write("/repo/.git/modules/lib/HEAD", NEW "\n");
    tree_write("/repo/lib/.git", "gitdir: ../.git/modules/lib\n");
    assert_head("/repo/lib", NEW, "");
}

TEST(outside_a_repository_there_is_no_head)
{
    struct ql_arena arena = ql_arena_on(&heap_platform);
    struct ql_git_head head;
    assert_false(ql_git_read_head("/no/such/directory", &head, &arena));
    ql_arena_release(&arena);
}

static const char *description(const char *const *environment)
{
    static char buffer[4096];
    struct ql_text json = QL_TEXT(buffer);
    struct ql_arena arena = ql_arena_on(&heap_platform);
    ql_machine_describe(&json, tree_path(""), environment, &arena);
    ql_arena_release(&arena);
    return buffer;
}

TEST(a_plain_machine_has_its_system_its_usable_cpus_and_no_gpus)
{
    tree_write("/etc/os-release", "NAME=\"Other\"\nPRETTY_NAME=\"Some Linux 9 (x)\"\n");
    tree_write("/proc/cpuinfo", "model\t\t: 85\nmodel name\t: Fast \"CPU\"\n");
    cpu_set_t before;
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET((size_t)sched_getcpu(), &one);
    assert_true(sched_getaffinity(0, sizeof before, &before) == 0 && sched_setaffinity(0, sizeof one, &one) == 0);
    const char *json = description(NULL);
    sched_setaffinity(0, sizeof before, &before);
    struct utsname system;
    uname(&system);
    assert_contains(json, system.release);
    assert_contains(json, "\"os\": \"Some Linux 9 (x)\"");
    assert_contains(json, "\"cpus\": 1,");
    assert_contains(json, "\"cpu_model\": \"Fast \\\"CPU\\\"\"");
    assert_contains(json, "\"gpus\": []");
    assert_false(strstr(json, "driver") || strstr(json, "cuda") || strstr(json, "cudnn") || strstr(json, "rocm"));
}

TEST(nvidia_gpus_come_with_their_driver_and_libraries)
{
    tree_write("/proc/driver/nvidia/gpus/0000:01:00.0/information", "Model: \t\t NVIDIA A100\nIRQ: 1\n");
    tree_write("/proc/driver/nvidia/gpus/0000:02:00.0/information", "Model: \t\t NVIDIA H100\nIRQ: 2\n");
    tree_write(
        "/proc/driver/nvidia/version",
        "NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  550.54.15  Release Build\nGCC version: 12.2.0\n");
    tree_write("/opt/cuda/version.json",
               "{\n \"cuda\" : {\n  \"name\" : \"CUDA SDK\",\n  \"version\" : \"12.4.1\"\n }\n}\n");
    tree_write("/usr/include/cudnn_version.h",
               "#define CUDNN_MAJOR 9\n#define CUDNN_MINOR 1\n#define CUDNN_PATCHLEVEL 0\n");
    const char *json = description(STRINGS("CUDA_HOME=/opt/cuda"));
    assert_contains(json, "{\"vendor\": \"nvidia\", \"model\": \"NVIDIA A100\"}");
    assert_contains(json, "{\"vendor\": \"nvidia\", \"model\": \"NVIDIA H100\"}");
    assert_contains(json, "},\n");
    assert_contains(json, "\"driver\": \"550.54.15\"");
    assert_contains(json, "\"cuda\": \"12.4.1\"");
    assert_contains(json, "\"cudnn\": \"9.1.0\"");
}

TEST(in_a_sandbox_gpus_are_counted_by_their_devices)
{
    tree_write("/dev/nvidia3", "");
    tree_write("/dev/nvidiactl", "");
    tree_write("/dev/nvidia-uvm", "");
    assert_contains(description(NULL), "\"gpus\": [\n    {\"vendor\": \"nvidia\", \"model\": null}\n  ]");
}

TEST(amd_gpus_are_the_nodes_that_are_no_cpus)
{
    tree_write("/sys/class/kfd/kfd/topology/nodes/0/properties", "cpu_cores_count 64\nsimd_count 0\n");
    tree_write("/sys/class/kfd/kfd/topology/nodes/1/properties", "simd_count 440\ndrm_render_minor 128\n");
    tree_write("/sys/class/drm/renderD128/device/product_name", "Instinct MI250X\n");
    tree_write("/sys/module/amdgpu/version", "6.7.0\n");
    tree_write("/opt/rocm/.info/version", "6.1.2-119\n");
    const char *json = description(NULL);
    assert_contains(json, "\"gpus\": [\n    {\"vendor\": \"amd\", \"model\": \"Instinct MI250X\"}\n  ]");
    assert_contains(json, "\"driver\": \"6.7.0\"");
    assert_contains(json, "\"rocm\": \"6.1.2-119\"");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_branch_is_unborn_packed_or_loose, tree_setup, tree_teardown),
        cmocka_unit_test_setup_teardown(a_detached_head_has_no_branch, tree_setup, tree_teardown),
        cmocka_unit_test_setup_teardown(a_worktree_has_its_own_head_and_the_common_references, tree_setup,
                                        tree_teardown),
        cmocka_unit_test_setup_teardown(a_submodule_has_its_own_head, tree_setup, tree_teardown),
        cmocka_unit_test_setup_teardown(outside_a_repository_there_is_no_head, tree_setup, tree_teardown),
        cmocka_unit_test_setup_teardown(a_plain_machine_has_its_system_its_usable_cpus_and_no_gpus, tree_setup,
                                        tree_teardown),
        cmocka_unit_test_setup_teardown(nvidia_gpus_come_with_their_driver_and_libraries, tree_setup, tree_teardown),
        cmocka_unit_test_setup_teardown(in_a_sandbox_gpus_are_counted_by_their_devices, tree_setup, tree_teardown),
        cmocka_unit_test_setup_teardown(amd_gpus_are_the_nodes_that_are_no_cpus, tree_setup, tree_teardown),
    };
    return cmocka_run_group_tests_name("record", tests, NULL, NULL);
}
