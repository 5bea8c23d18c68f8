#include "c_api/guard.h"
#include "registry/handles.h"

using namespace ndforge;

namespace {

Generator& Resolve(NDFGeneratorHandle handle) {
  return Generator::OrDefault(GeneratorOf(handle, "generator"));
}

}  // namespace

int NDFGeneratorCreate(uint64_t seed, uint64_t draw, NDFGeneratorHandle* out) {
  return Guard([&] {
    NDFGeneratorHandle& result = ClearOutput(out);
    result = new NDFGenerator({.seed = seed, .draw = draw});
  });
}

int NDFGeneratorFree(NDFGeneratorHandle generator) {
  return Guard([&] {
    if (generator != nullptr) FromHandle(generator, "generator").Release();
  });
}

int NDFGeneratorGetState(NDFGeneratorHandle generator, uint64_t* seed, uint64_t* draw) {
  return Guard([&] {
    const Stream state = Resolve(generator).state();
    Deref(seed, "seed") = state.seed;
    Deref(draw, "draw") = state.draw;
  });
}

int NDFGeneratorSetState(NDFGeneratorHandle generator, uint64_t seed, uint64_t draw) {
  return Guard([&] { Resolve(generator).set_state({.seed = seed, .draw = draw}); });
}

int NDFGeneratorNamed(NDFGeneratorHandle parent, const char* name, NDFGeneratorHandle* out) {
  return Guard([&] {
    NDFGeneratorHandle& result = ClearOutput(out);
    result = new NDFGenerator(NamedStream(Resolve(parent).state().seed, TextOf(name, "name")));
  });
}

int MXRandomSeed(int seed) { return NDFGeneratorSetState(nullptr, static_cast<uint32_t>(seed), 0); }
