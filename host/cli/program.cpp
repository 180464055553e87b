#include "host/cli/program.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "host/cli/console.h"
#include "host/cli/parser.h"
#include "host/cli/results.h"
#include "host/cli/run_command.h"

namespace keysieve::cli {
namespace {

constexpr const char* kNoMemory = "the system refused more memory; set --memory to what it allows";

// The JSON library and std::filesystem allocate in functions that cannot throw.
void clean_up_on_terminate() {
  static const std::terminate_handler kUsual = std::set_terminate([] {
    remove_temporary_files();
    try {
      if (std::current_exception()) throw;
    } catch (const std::bad_alloc&) {
      Console().print_message(kNoMemory);
      std::_Exit(1);
    } catch (...) {  // NOLINT(bugprone-empty-catch): the usual handler describes it
    }
    kUsual();
  });
}

// A thread waits for the signals that end the program, since a handler may not remove directories.
void clean_up_on_signals() {
  sigset_t ending;
  sigemptyset(&ending);
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction current{};
    if (sigaction(number, nullptr, &current) == 0 && current.sa_handler != SIG_IGN)
      sigaddset(&ending, number);
  }
  pthread_sigmask(SIG_BLOCK, &ending, nullptr);
  std::thread([ending] {
    int number = 0;
    if (sigwait(&ending, &number) != 0) return;
    remove_temporary_files();
    pthread_sigmask(SIG_UNBLOCK, &ending, nullptr);
    kill(getpid(), number);
  }).detach();
}

void prepare_process() {
  // A closed standard stream's number must not go to one of our files.
  for (int descriptor = 0; descriptor <= STDERR_FILENO; ++descriptor) {
    if (fcntl(descriptor, F_GETFD) < 0) open("/", O_PATH);
  }
  // These become errors of the write that caused them.
  for (const int number : {SIGPIPE, SIGXFSZ}) static_cast<void>(std::signal(number, SIG_IGN));
  // A merge holds all its filters open.
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
  clean_up_on_signals();
  clean_up_on_terminate();
}

}  // namespace

int run_program(std::vector<std::string> words) {
  Console console;
  try {
    prepare_process();
    Arguments arguments;
    if (const char* set = secure_getenv("KEYSIEVE_ISA")) arguments.resources.instruction_set = set;
    const std::variant<const Command*, std::string> request = parse(std::move(words), arguments);
    if (const auto* text = std::get_if<std::string>(&request)) {
      ResultOutput("", false).write_text(*text);
    } else if (const auto summary =
                   run_command(*std::get<const Command*>(request), arguments, console)) {
      summarize(*summary, arguments, console);
    }
    return 0;
  } catch (const OutputClosed&) {
    console.clear_progress();
    return 0;
  } catch (const UsageError& error) {
    console.print_message(error.what());
    return 2;
  } catch (const std::bad_alloc&) {
    console.print_message(kNoMemory);
  } catch (const std::exception& error) {
    console.print_message(error.what());
  }
  return 1;
}

}  // namespace keysieve::cli
