/* Tests what run.json records about the job's Python and CUDA libraries. Both are mocks, except in one test. */
#include "support/support.h"

#include <string.h>

#define BANNER "BANNER=3.9.77 (main, Jan 1 2026) [GCC]"

static void shell_does(const char *script)
{
    expect_exit(RUN(.argv = ARGS("sh", "-ec", script, host_path(""))), 0);
}

static void install_python(const char *prefix, const char *series)
{
    make_folder(formatted("%s/lib/python%s/site-packages/%s-1.0.dist-info", prefix, series, prefix));
    shell_does(formatted("mkdir %s/bin; cd %s/bin; cp \"$0/python\" python3; ln -s python3 python", prefix, prefix));
}

/* Runs a shell script, and returns the result of jq's `query` on its run.json. */
static bytes recorded(const char *query, const char *script, const char *variable)
{
    need_program("jq");
    expect_exit(
        RUN(.argv = QUIETLOG("run", "--dir", "logs", "sh", "-ec", script, host_path("")), .env = ENV(BANNER, variable)),
        0);
    return RUN(.argv = ARGS("jq", "-cj", query, "logs/latest/run.json"))->out;
}

static void a_virtual_environment_has_only_its_own_packages(void **state)
{
    install_python("base", "3.9");
    const char *home = formatted("home = %s\nversion = 3.9.70\n", scratch_path("base/bin"));
    write_file("venv/pyvenv.cfg", formatted("%sinclude-system-site-packages = false\n", home));
    make_folder("venv/lib/python3.9/site-packages/Torch-2.5.1+cpu.dist-info");
    make_folder("venv/lib/python3.9/site-packages/a\"b-0.1-py3.9.egg-info");
    write_file("venv/bin/train", formatted("#!%s\n", scratch_path("venv/bin/python")));
    shell_does("chmod +x venv/bin/train; ln -s ../../base/bin/python venv/bin/python");
    expect_text(recorded(".python", "venv/bin/train", NULL),
                formatted("{\"version\":\"3.9.77\",\"executable\":\"%s\","
                          "\"packages\":{\"a\\\"b\":\"0.1\",\"Torch\":\"2.5.1+cpu\"}}",
                          scratch_path("venv/bin/python")));

    write_file("venv/pyvenv.cfg", formatted("%sinclude-system-site-packages = true\n", home));
    make_folder("extra/torch-3.dist-info");
    expect_text(recorded(".python.packages", "PATH=venv/bin python train.py", "PYTHONPATH=extra"),
                "{\"a\\\"b\":\"0.1\",\"base\":\"1.0\",\"torch\":\"3\"}");
}

static bytes variables_of(const char *const *env)
{
    expect_exit(RUN(.argv = QUIETLOG("run", "--dir", "logs", "true"), .env = env), 0);
    return read_file("logs/latest/run.json");
}

static void the_variables_that_decide_a_run_are_recorded(void **state)
{
    const char *const *env =
        ENV("HF_HUB_OFFLINE=1", "TRANSFORMERS_VERBOSITY=info", "ACCELERATE_MIXED_PRECISION=bf16", "DS_ACCELERATOR=cpu",
            "VLLM_ATTENTION_BACKEND=FLASHINFER", "VLLM_MAX_TOKENS_PER_EXPERT_FP4_MOE=9", "TRITON_INTERPRET=1",
            "NVTE_FLASH_ATTN=0", "LIBTPU_INIT_ARGS=--xla_tpu_x=1", "KERAS_BACKEND=jax", "PL_GLOBAL_SEED=7",
            "RAY_memory_usage_threshold=0.9", "WANDB_MODE=offline", "FI_PROVIDER=efa", "OMPI_MCA_btl=self,tcp",
            "I_MPI_PIN_DOMAIN=omp", "MALLOC_ARENA_MAX=2", "NUMEXPR_MAX_THREADS=8", "JULIA_NUM_THREADS=auto");
    for (bytes record = variables_of(env); *env; env++) {
        int length = (int)strcspn(*env, "=");
        expect_contains(record, formatted("\"%.*s\": \"%s\"", length, *env, *env + length + 1));
    }
}

static void no_variable_of_those_families_gives_a_secret_away(void **state)
{
    bytes record = variables_of(
        ENV("HF_TOKEN=hush", "HF_TOKEN_WRITE=hush", "HF_TOKEN2=hush", "HF_HUBTOKEN=hush", "HF_OIDC_ID_TOKEN=hush",
            "HUGGING_FACE_HUB_TOKEN=hush", "HF_ENDPOINT=https://me:hush@mirror.invalid", "VLLM_API_KEY=hush",
            "VLLM_API_KEYS=hush", "SGLANG_API_KEY=hush", "OMPI_MCA_orte_precondition_transports=hush",
            "OMPI_MCA_opal_precondition_transports=hush", "FI_OPX_UUID=hush", "I_MPI_HYDRA_UUID=hush",
            "RAY_REDIS_PASSWORD=hush", "RAY_JOB_HEADERS={\"X\": \"hush\"}", "RAY_JOB_CONFIG_JSON_ENV_VAR=hush",
            "TRITON_KEY_MATERIAL=hush", "LT_ACCESS_KEY=hush", "WANDB_API_KEY=hush",
            "JAVA_TOOL_OPTIONS=-Xmx4g -Djavax.net.ssl.keyStorePassword=hush -Dhttps.proxyPassword=hush"));
    expect_lacks(record, "hush");
    expect_contains(record, "mirror.invalid");
    expect_contains(record, "-Xmx4g");
}

static void a_free_threaded_python_has_its_packages(void **state)
{
    install_python("free", "3.14t");
    make_folder("free/lib/python3.14/site-packages/other-1.dist-info");
    expect_text(recorded(".python | [.version, .packages]", "free/bin/python x", "BANNER=3.14.0 free-threading build"),
                "[\"3.14.0\",{\"free\":\"1.0\"}]");
}

static void the_python_that_runs_the_job_is_recorded(void **state)
{
    static const char *const scripts[] = {
        "echo 'exec job/bin/python \"$@\"' > python; chmod +x python; ./python train.py", /* a shim */
        "other/bin/python -I -B -c probe; job/bin/python train.py",
        "other/bin/python -V; job/bin/python -c train",
        "other/bin/python -W ignore -uc probe x; job/bin/python -X dev -m train",
        "x=$(other/bin/python probe.py 2>&1); job/bin/python train.py",
        "other/bin/python -m pip install x; other/bin/python -mvenv x; job/bin/python train.py",
        "THEN='job/bin/python train.py' other/bin/python /opt/bin/conda run",
        "THEN='other/bin/python upload.py' job/bin/python -u train.py",
        "job/bin/python -mtrain; other/bin/python -c report",
    };
    install_python("job", "3.9");
    install_python("other", "3.9");
    for (size_t i = 0; i < sizeof scripts / sizeof scripts[0]; i++) {
        bytes packages = recorded(".python.packages", scripts[i], NULL);
        expect_text(bytes_of(formatted("%s: %s", scripts[i], packages.data)),
                    formatted("%s: {\"job\":\"1.0\"}", scripts[i]));
    }
}

static void a_python_that_does_not_run_is_not_recorded(void **state)
{
    install_python("idle", "3.9");
    expect_text(recorded(".python", "cp idle/bin/python gdb; ./gdb x", "PATH=idle/bin:/usr/bin:/bin"), "null");
}

static void a_real_python_is_recorded_where_the_folder_comes_later(void **state)
{
    need_program("python3");
    process *p = RUN_PRELOADED(.argv = ARGS("python3", "-c", "import platform; print(platform.python_version())"),
                               .rules = "copy *\n");
    expect_contains(read_file("quietlog-logs/latest/run.json"),
                    formatted("\"version\": \"%s\"", captured(p->out, "^(3.*)$")));
}

static void loaded_cuda_libraries_replace_the_installed_ones(void **state)
{
    const char *query = "[.cuda, .cudnn, (.cuda_libraries[]? | sub(\".*/\"; \"\"))]";
    const char *home = formatted("CUDA_HOME=%s", scratch_path("cuda"));
    write_file("cuda/version.txt", "CUDA Version 12.4.1\n");
    write_file("cuda/include/cudnn_version.h",
               "#define CUDNN_MAJOR 8\n#define CUDNN_MINOR 1\n#define CUDNN_PATCHLEVEL 0");
    shell_does("for name in libcudart-d0da41ae.so.11.8.89 libcudnn.so.9 libcudnn_ops.so.7 libnccl.so; do\n"
               "cp \"$0/libchatty.so\" $name; done");
    const char *script = "LD_PRELOAD=$LD_PRELOAD:./libcudnn_ops.so.7 /bin/true";
    expect_text(recorded(query, script, home), "[\"12.4.1\",\"8.1.0\"]");
    script = "for library in libcudart* libcudnn.so.9 libnccl.so libcudart*; do\n"
             "LD_PRELOAD=$LD_PRELOAD:./$library /bin/true; done";
    expect_text(recorded(query, script, home),
                "[\"11.8.89\",\"9\",\"libcudart-d0da41ae.so.11.8.89\",\"libcudnn.so.9\",\"libnccl.so\"]");
}

static void a_record_that_the_job_replaced_is_left_alone(void **state)
{
    install_python("job", "3.9");
    expect_text(recorded(".", "echo '{\"mine\": 1}' > logs/latest/run.json; job/bin/python x", NULL), "{\"mine\":1}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_virtual_environment_has_only_its_own_packages),
        TEST(the_variables_that_decide_a_run_are_recorded),
        TEST(no_variable_of_those_families_gives_a_secret_away),
        TEST(a_free_threaded_python_has_its_packages),
        TEST(the_python_that_runs_the_job_is_recorded),
        TEST(a_python_that_does_not_run_is_not_recorded),
        TEST(a_real_python_is_recorded_where_the_folder_comes_later),
        TEST(loaded_cuda_libraries_replace_the_installed_ones),
        TEST(a_record_that_the_job_replaced_is_left_alone),
    };
    return RUN_TESTS(tests);
}
