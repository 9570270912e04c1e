/** The kinds of line that can say why a job failed, best first. */
import { anyOf } from './any-of.ts';

export interface Rank {
  /** How many ordinary lines may follow before it counts as something that the job survived. */
  reach: number;
  /** Later errors often follow from the first. Otherwise the last line is taken. */
  takes?: 'first' | 'first of the last run';
}

export const RANKS = {
  // A failed test fails the job whatever else went wrong, and prints errors of every kind on purpose.
  test: { reach: 1000 },
  // Such as a full disk, which makes compilers and programs report errors that they would not have had.
  root: { reach: 15 },
  // No second run can mend these, so they outrank a download that failed beside them.
  code: { reach: 200, takes: 'first' },
  // It names no test, but still shows that the errors around it came from tests.
  testCount: { reach: 200 },
  // What a runtime prints as it dies, and any other line with a signal.
  crash: { reach: 25 },
  // A worker that loses its peer, or is told to stop, is seldom the one at fault.
  echo: { reach: 40 },
  // A program's own word for it. Programs often go on after these, and the first of several says the most.
  error: { reach: 25, takes: 'first of the last run' },
  // For programs that have no rule.
  mention: { reach: 10 },
  // Better than nothing: the line before it is often the reason, or it names the command that failed.
  wrapper: { reach: 60, takes: 'first of the last run' },
} satisfies Record<string, Rank>;

export type RankName = keyof typeof RANKS;

export const isFailedTest = anyOf(
  /^(?:FAILED|ERROR) \S+(?:::|\.py - )|^(?=\S+ FAILED)\S+::|^_{3,} (?:ERROR at|test|Test).* _{3,}$/, // pytest
  /^(?:FAIL|ERROR): \w+ \([\w.]+\)|^FAIL: \S+$/, // unittest, Automake
  /^--- FAIL: |^\[FAIL\] |^panic: test timed out/, // Go, Ginkgo
  /^● (?!Console|Validation|Deprecation|\S+\.service)|^FAIL +\S+(?: > |.*\.[cm]?[jt]sx?\b)|^not ok \d+(?!.*# TODO)/, // Jest, Vitest, TAP
  /^\d+\) (?:\[\w+\] › |[\w\\]+::\w|Failure:|Error:)/, // Playwright, PHPUnit, Minitest
  /^test \S+ \.\.\. FAILED|^---- \S+ stdout|^FAIL \[ *[\d.]+s\]/, // Cargo
  /^\S+ > .* FAILED$|^\[ERROR\] {2,}[A-Z]\w*[.>]\w+\S*:\d/, // Gradle, Maven
  /<<< (?:FAILURE|ERROR)!(?<!Tests run.*)|\*\*\* FAILED \*\*\*/, // Surefire, ScalaTest
  /^rspec \S+ #|^cucumber \S+:\d|^\d+\) test .*\(\S+\)$/, // Ruby, Elixir
  /^\[ +FAILED +\] \w+[./]|^\d+ - \S+ \((?:Failed|SEGFAULT|Timeout)|^\/\/\S+ +FAILED in/, // GoogleTest, CTest, Bazel
  /^Failed \S+.* \[[<\d ]+m?s\]$|^\[xUnit.* \[FAIL\]$|^# +Failed test|^Test Case '.*' failed/, // .NET, Perl, XCTest
);

export const isFailedTestCount = anyOf(
  /^!+ Interrupted: \d+ errors? during collection/,
  /^(?:=+ |Tests?:? +|Test (?:Suites|Files):? +)?[1-9]\d* (?:failed|failing)(?:$|,| in | \(| \|)/,
  /^\d+ (?:tests|examples|specs|runs)\b.*\b[1-9]\d* (?:fail|error)/,
  /^(?:\[\w+\] )?Tests(?: run)?: \d.*(?:Failures|Errors): [1-9]|^test result: FAILED|^FAILED \((?:failures|errors)=/,
);

export const isCodeError = anyOf(
  /^\S+\.(?!go:)\w+:\d+(?::\d+)?:? (?:- )?(?:fatal )?(?:[Ee]rror(?::|\[| TS| -)|ERROR:)/, // GCC, Clang, javac, mypy, tsc
  /^\S+ ?\(\d+(?:,\d+)?\) ?: (?:fatal )?error\b|^error\[E\d+\]|^e: \S+\.kts?\b/, // MSBuild, nvcc, Rust, Kotlin
  /^(?:\[(?:ERROR|error)\]|Error:) +\S+\.(?:java|scala|kt):\[?\d/, // Maven, sbt
  /^\S+\.(?:go:\d+:\d+: |py:\d+:\d+: [A-Z]+\d|rb:\d+:\d+: [CWEF]: )|^\d+:\d+ +error /, // Go, linters
  /^(?:ERROR in \S|Module not found: |Type error: )/, // webpack, Next.js
  /: undefined reference to|Undefined symbols for/, // linkers
);

export const isCrash = anyOf(
  /^(?:Caused by: |Exception in thread "[^"]*" |Unhandled exception\. |Uncaught |E +|ERROR \S+ \S+ \[\S+\] )?[\w.$:\\]*\w(?:Error|Exception)(?: \[\w+\])?(?::|$)/,
  /^(?:Exception: |(?:[a-z_]\w*\.|[A-Z]\w*::)+[A-Z]\w+: |panic: |thread '.*panicked at|what\(\): |\*\* \(\w|Error in .* :)/,
  /^(?:(?:PHP )?(?:fatal|parse)(?: error)?:|\[?(?:fatal|critical)\b|fatal python error|\S+:\d+:in [`'].*\(\S+\)$)/i,
  /^(?:F\d{4} |Segmentation fault|.{0,200}\d (?:Segmentation fault|Illegal instruction)|.{0,200}: Assertion .* failed)/,
  /^(?:ERROR: Job failed(?: \(system|: execution took)|No output has been received|The job exceeded the maximum)/,
);

/** Headings under which a program gives its reason. */
export const introducesReason = anyOf(/^(?:\* What went wrong:|Description:|Caused by:|rake aborted!)$/);

export const isEcho = anyOf(
  /NCCL error|nccl\w{1,20}Error: |SignalException|ProcessExitedException|EngineDeadError|BrokenPipeError/,
  /SparkContext (?:was|has been) shut|on a stopped SparkContext/,
);

export const isError = anyOf(
  /^(?:##)?[[(]?(?:error|err|erro|severe)\b/i,
  /^(?:E: |CMake Error|E\d{4} |npm (?:ERR!|error) |curl: \(|[✖✗✘×❌]|\S+ (?:ERROR|[Ee]rror:|[Ff]atal:) |g?make\S*: \*\*\*)/,
);

export const mentionsFailure = anyOf(
  /\b(?:errors?|fail(?:ed|ure|s)?|fatal|cannot|can't|could(?: not|n't)|unable|denied|invalid|not found|no such|timed out|missing|refused|unexpected|exception|abort(?:ed|ing)|unknown|exceeded|forbidden|does not exist|no matching|not (?:allowed|permitted|supported|set|met)|unsupported|conflicts?|mismatch|unbound|undefined)(?![\w/-]|\.\w)/i,
);
