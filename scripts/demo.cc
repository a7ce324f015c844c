// A small trainer for scripts/demo: three workers, and the noise of PyTorch's profiler and of MXNet.
#include <chrono>
#include <iostream>
#include <pthread.h>
#include <string>
#include <thread>
#include <vector>

namespace
{

// In pieces, with work between them, as the real ones are printed.
void print_framework_noise(int worker, int step)
{
    std::cerr << "STAGE:2025-03-14 10:00:0" << step << " 4242:424" << worker << " ";
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    std::cerr << "ActivityProfilerController.cpp:314] Completed Stage: Warm Up" << std::endl;
    std::cerr << "[10:00:0" << step << "] src/operator/nn/mkldnn/mkldnn_base.cc:74: Allocate " << 4096 * step
              << " bytes with malloc directly" << std::endl;
}

void train(int worker)
{
    pthread_setname_np(pthread_self(), ("worker" + std::to_string(worker)).c_str());
    for (int step = 1; step <= 2; step++) {
        print_framework_noise(worker, step);
        std::cerr << "warning: image " << worker * 100 + step << " has a corrupt header, skipping it" << std::endl;
        std::cout << "worker " << worker << " step " << step;
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
        std::cout << " loss " << 1.0 / (1 + step + worker) << std::endl;
    }
}

} // namespace

int main()
{
    std::vector<std::thread> workers;
    workers.reserve(3);
    for (int worker = 1; worker <= 3; worker++)
        workers.emplace_back(train, worker);
    for (std::thread &worker : workers)
        worker.join();
    std::cout << "done" << std::endl;
}
