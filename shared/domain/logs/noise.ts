/** The lines that do not say why a job failed, whatever words they hold. All are matched without their indent. */
import { anyOf } from './any-of.ts';

/** Stack frames, quoted source, echoed commands, advice and what passed. */
export const isBoilerplate = anyOf(
  /^(?:at \S|File "|from \S+:\d|frame #|#?\d+:? +0x|\.\.\. \d+ (?:more|common)|goroutine \d|Traceback \(|raise |throw )/,
  /^(?:>? ?\d+ +\||\||= (?:note|help)|(?:note|help|hint):|[$+]+ |(?:##)?\[(?:command|group|endgroup|debug)\])/,
  /^(?:[✓✔√] |ok |PASS\b|--- (?:PASS|SKIP)|=== RUN|\[ +(?:OK|RUN) +\]|Compiling |Download(?:ing|ed) |Checking )/,
  /^[^\p{L}]*$/u,
  /^\{"command_exit_code"/,
  /^(?:During handling of|The above exception|Exception (?:raised from|ignored)|CUDA kernel errors|For debugging|Compile with `|Search for `)/,
  /^(?:Failures:$|<NO_OTHER|Root Cause \(|(?:error_file|traceback|exitcode) *:|"\w+": |Last error:$|wandb: (?!ERROR))/,
  /^(?:\[ERROR\]|Error:) *(?:$|To see the full|Re-run Maven|For more inf|After correcting|mvn <|(?:-> )?\[Help|Please refer)/,
  /^npm (?:ERR!|error)(?:$| +(?:errno|syscall|path|A complete|This is|Failed at|at |\/|code (?:ELIFE|\d)|command |cwd))/,
  /^(?:For more information|Some errors have|Run with --|> Run with|\* (?:Try|What went)|info Visit|See also|> \[.*:$|Error starting App)/,
  / PASSED\b| \.\.\. ok$|(?<![\w.])0 (?:failed|failures|errors)\b|Failures: 0, Errors: 0/,
);

/** The program went on after these. */
export const isWarning = anyOf(
  /^[[(]?(?:warn(?:ing)?|info|debug|trace|notice)\b/i,
  /^(?:##\[warning\]|npm (?:WARN|warn|notice)|\[?[WI]\d{4} |\[?[WID]\]?:? )/,
  /^(?:\S{1,80} ){1,3}[[(]?(?:WARN(?:ING)?|INFO|DEBUG|warning)\b/,
  /^\S{1,200} \w*Warning: /,
);

export const isRetry = anyOf(
  /\b(?:retrying|will retry|before retry|retry in|trying again|tries remaining|falling back|ignoring|\(ignored|non-?fatal)/i,
);

/** These only pass on the news that something they ran has failed. */
export const isWrapper = anyOf(
  /^(?:g?make(?:\[\d+\])?: \*\*\* (?:\[.*\] Error|Waiting)|ninja: build stopped|collect2: |compilation terminated)/,
  /^(?:FAIL(?:\s+\S+\s+[\d.]+s)?$|FAILURE: Build|(?:\[\w+\] )?BUILD FAIL|> Task \S+ FAILED|\S+ FAILED$|Build FAILED)/,
  /^(?:error: (?:could not compile|aborting due|test failed|build failed|Bad exit|subprocess-exited|script ")|Aborted)/,
  /^(?:\S*ChildFailedError|subprocess\.CalledProcessError|terminate called|Execution failed for task|Terminated$)/,
  /^(?:E: Some index files|ERROR: Job failed(?!: execution took| \(system)|Done\. Your build|npm \S+ (?:Test failed|Lifecycle))/,
  /^(?:\[ERROR\] COMPILATION ERROR|Error: Executing the custom container|py4j\.protocol\.\w+: An error occurred while)/,
  /^(?:=> ERROR \[|npm \S+ code E|FATAL: invalid argument|-- Configuring incomplete|rake aborted|Execution halted|\d+ errors? generated)/,
  /^.{0,200}?(?:[Ee]xit(?:ed)?(?: with)?(?: (?:error|exit|return|status))?(?: (?:code|status))?|exitcode|non-zero code):? \(?-?\d+\W{0,3}$/,
  /elastic.multiprocessing.api|exited unexpectedly$|operation was canceled|ELIFECYCLE|Task failed with exception/,
  /Some NCCL operations have failed|taking the entire process down|did not complete successfully|recipe for target|due to previous errors$/,
  /^The command .* (?:exited with|returned a non-zero)/,
);

/** What programs say on their way out. */
export const isShutdown = anyOf(/shut|clean|exit|stop|terminat|signal|destroy|delet|upload|nccl|nvrm|pcie/i);
