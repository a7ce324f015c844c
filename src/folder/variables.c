#include "folder/variables.h"

#include "base/glob.h"
#include "folder/secrets.h"
#include "job/settings.h"

/*
 * An allow-list. A family is listed name by name if some members hold credentials under harmless names, such as
 * RAY_JOB_CONFIG_JSON_ENV_VAR, or if another product uses the same prefix, as with TRITON_, DS_ and LT_.
 */
static const char recorded[] =
    /* The system and its allocators. */
    "PATH LD_LIBRARY_PATH LD_PRELOAD LANG LC_ALL TZ LOADEDMODULES GLIBC_TUNABLES MALLOC_* TCMALLOC_* MIMALLOC_* "
    /* Languages. */
    "VIRTUAL_ENV CONDA_PREFIX CONDA_DEFAULT_ENV PYTHON* JULIA_PROJECT JULIA_CPU_TARGET JULIA_DEPOT_PATH R_HOME R_LIBS* "
    "MC_CORES JAVA_HOME JAVA_TOOL_OPTIONS JDK_JAVA_OPTIONS GOMAXPROCS "
    /* Threads and numerics. */
    "*_NUM_THREADS *_MAX_THREADS *_MAXIMUM_THREADS JULIA_NUM_GC_THREADS OMP_* KMP_* GOMP_* MKL_* OPENBLAS_* ONEDNN_* "
    "DNNL_* NUMBA_* TOKENIZERS_PARALLELISM "
    /* Accelerators and their compilers. */
    "CUDA_* CUDNN_* CUBLAS_* NVIDIA_* NVTE_* HIP_* ROCM_* ROCR_* HSA_* MIOPEN_* ZE_AFFINITY_MASK "
    "ONEAPI_DEVICE_SELECTOR TPU_* LIBTPU_INIT_ARGS PJRT_DEVICE XLA_* TRITON_ALWAYS_COMPILE TRITON_CACHE_DIR "
    "TRITON_DEBUG TRITON_F32_DEFAULT TRITON_HOME TRITON_INTERPRET TRITON_PTXAS_PATH "
    /* Frameworks. */
    "TORCH* PYTORCH_* KINETO_* TF_* JAX_* MXNET_* KERAS_* PL_GLOBAL_SEED PL_SEED_WORKERS PL_TRAINER_* LT_ACCELERATOR "
    "LT_DEVICES LT_NUM_NODES LT_PRECISION LT_STRATEGY HF_* TRANSFORMERS_* DATASETS_VERBOSITY ACCELERATE_* FSDP_* "
    "PARALLELISM_CONFIG_* MEGATRON_* DEEPSPEED_* DS_ACCELERATOR DS_BUILD_* DS_SKIP_CUDA_CHECK VLLM_* SGLANG_* "
    "RAY_DEDUP_LOGS RAY_EXPERIMENTAL_NOSET_* RAY_memory_* RAY_TMPDIR WANDB_MODE WANDB_DISABLED "
    /* Communication. */
    "NCCL_* RCCL_* NVSHMEM_* GLOO_* UCX_* FI_* HOROVOD_* I_MPI_* MPICH_* MPIR_CVAR_* OMPI_MCA_btl* OMPI_MCA_coll* "
    "OMPI_MCA_hwloc* OMPI_MCA_io* OMPI_MCA_mpi_* OMPI_MCA_mtl* OMPI_MCA_osc* OMPI_MCA_pml* OMPI_MCA_rmaps* "
    /* Launchers and schedulers. */
    "RANK LOCAL_RANK WORLD_SIZE LOCAL_WORLD_SIZE MASTER_ADDR MASTER_PORT OMPI_COMM_WORLD_* SLURM_JOB_* SLURM_ARRAY_* "
    "SLURM_STEP_ID SLURM_NTASKS SLURM_NNODES SLURM_CPUS_PER_TASK SLURM_MEM_PER_* SLURM_GPUS* SLURM_RESTART_COUNT "
    "SLURM_CLUSTER_NAME PBS_JOBID LSB_JOBID QUIETLOG_*";

/* Other names for secrets, such as HF_TOKEN_WRITE. A fabric's UUID is one too, as it admits a process to the job. */
static const char withheld[] = "*TOKEN *TOKEN[0-9]* *_TOKEN_* *_API_TOKENS *_KEY[0-9S]* *_KEY_* *_AUTH_* *_HEADERS "
                               "*_UUID " QL_STATE_VARIABLE;

bool ql_is_recorded_variable(ql_span name)
{
    return ql_any_glob_matches(QL_SPAN(recorded), name) && !ql_any_glob_matches(QL_SPAN(withheld), name) &&
           !ql_is_secret_name(name);
}
