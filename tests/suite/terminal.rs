//! The real program in a pseudo-terminal.

use std::io::{Read, Write};
use std::num::NonZeroU16;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

use crate::support::{PROGRAM, TestDirectory, condition};

const RIGHT: &str = "\x1b[C";
const HOME: &str = "\x1b[H";
const END: &str = "\x1b[F";
const BACKSPACE: &str = "\x7f";
const ORDERS: &str = "samples/orders/orders.asl.json";
const INPUT: &str = "samples/orders/first-match.json";

struct Terminal {
    directory: TestDirectory,
    child: Box<dyn Child + Send + Sync>,
    _master: Box<dyn MasterPty + Send>,
    keyboard: Box<dyn Write + Send>,
    output: Receiver<Vec<u8>>,
    screen: vt100::Parser,
}

impl Terminal {
    /// Runs a shell command among the samples, with the program as `$0`.
    fn open(script: &str) -> Self {
        let directory = TestDirectory::with_samples();
        let pair = native_pty_system()
            .openpty(PtySize { rows: 30, cols: 120, ..PtySize::default() })
            .unwrap();
        let mut command = CommandBuilder::new("sh");
        command.args(["-c", script, PROGRAM]);
        command.cwd(directory.path(""));
        command.env_remove("VISUAL");
        let child = pair.slave.spawn_command(command).unwrap();
        let mut reader = pair.master.try_clone_reader().unwrap();
        let (sender, output) = mpsc::channel();
        std::thread::spawn(move || {
            let mut buffer = [0; 4096];
            while reader
                .read(&mut buffer)
                .is_ok_and(|count| count > 0 && sender.send(buffer[..count].to_vec()).is_ok())
            {
            }
        });
        let screen =
            vt100::Parser::new(NonZeroU16::new(30).unwrap(), NonZeroU16::new(120).unwrap(), 0);
        Self {
            directory,
            child,
            keyboard: pair.master.take_writer().unwrap(),
            _master: pair.master,
            output,
            screen,
        }
    }

    /// Types `keys`, then waits until the screen shows `text`.
    #[track_caller]
    fn expect(&mut self, keys: &str, text: &str) -> &mut Self {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        while !self.screen.screen().contents().contains(text) {
            let Ok(bytes) = self.output.recv_timeout(Duration::from_secs(20)) else {
                panic!("no `{text}` in\n{}", self.screen.screen().contents())
            };
            self.screen.process(&bytes);
        }
        self
    }

    /// Sends the signal `name` to the process whose ID the script wrote to the file `pid`.
    fn send_signal(&mut self, name: &str) -> &mut Self {
        let script = format!("kill -{name} {}", self.directory.read("pid"));
        assert!(std::process::Command::new("sh").args(["-c", &script]).status().unwrap().success());
        self
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.child.kill();
    }
}

#[test]
fn stepping_editing_saving_and_leaving() {
    let mut terminal = Terminal::open(&format!("$0 {ORDERS} {INPUT}; echo exit $?"));
    terminal
        .expect("", "Route → Express")
        .expect(HOME, "before the first test")
        .expect(RIGHT, "only in letter case")
        .expect(RIGHT, "step 2");
    terminal
        .expect(END, "Route → Express")
        .expect(&format!("e{BACKSPACE}"), "Route → Export")
        .expect("x", "[stale]")
        .expect("\x1a", "Route → Export");
    terminal
        .expect("\x1b[200~00\x1b[201~", "Route → Express")
        .expect("\x1b", "? help")
        .expect("q", "unsaved edits")
        .expect("nw", "Saved the input");
    assert_eq!(
        terminal.directory.read(INPUT),
        "{\"customer\": {\"tier\": \"Gold\"}, \"total\": 12500, \"zone\": \"intl-eu\"}\n"
    );
    let screen = terminal.expect("q", "exit 0").screen.screen();
    assert!(!screen.alternate_screen() && !screen.bracketed_paste() && !screen.hide_cursor());
    assert_eq!(screen.mouse_protocol_mode(), vt100::MouseProtocolMode::None);
}

#[test]
fn editing_a_variable_changes_the_branch_with_the_input_piped_in() {
    let mut terminal = Terminal::open(
        "cat samples/loan/application.json | $0 samples/loan/loan.asl.yaml - --state Screen",
    );
    terminal.expect("", "[example variables]").expect("", "Screen → Review");
    terminal
        .expect("\t\t\te", "Esc done")
        .expect("\x01\x1b[A\x05", "Esc done")
        .expect("9000", "Screen → Price");
    terminal
        .expect("\x1b", "f follow")
        .expect("f", "Price → Prime rate")
        .expect("", "Steps 2/3")
        .expect("\x1b", "Screen → Price   rule 2");
}

#[test]
fn files_reload_but_never_over_edits_or_into_a_broken_state() {
    let mut terminal = Terminal::open(&format!("$0 {ORDERS} {INPUT}"));
    let definition = terminal.expect("", "Route → Express").directory.read(ORDERS);
    terminal.directory.write(ORDERS, definition.replace("1000", "2000"));
    terminal.expect("", "Route → Export").directory.write(ORDERS, "{ broken");
    terminal
        .expect("", "keeping the last good definition")
        .expect("", "Route → Export")
        .directory
        .write(INPUT, r#"{"customer": {"tier": "gold"}}"#);
    terminal
        .expect("", "Route → Vip")
        .expect("ex", "[edited]")
        .directory
        .write(INPUT, r#"{"customer": {"tier": "silver"}}"#);
    terminal
        .expect("", "your edits are kept")
        .expect("", "\"goldx\"")
        .expect("\x1b", "? help")
        .expect("w", "Overwrite it?")
        .expect("nr", "\"silver\"");
}

#[test]
fn a_renamed_state_is_picked_again() {
    let mut terminal = Terminal::open(&format!("$0 {ORDERS} {INPUT}"));
    let definition = terminal.expect("", "Route → Express").directory.read(ORDERS);
    terminal.directory.write(ORDERS, definition.replace("Route", "Sort"));
    terminal.expect("", "Choice states (1)").expect("\r", "Sort → Express");
}

#[test]
fn an_external_editor_and_the_mouse_work() {
    let mut terminal =
        Terminal::open(&format!("EDITOR='sed -i.old s/Gold/gold/' TMPDIR=. $0 {ORDERS} {INPUT}"));
    terminal
        .expect("", "Route → Express")
        .expect("E", "Route → Vip")
        .expect("u", "Route → Express");
    terminal.expect("\x1b[<0;70;5M", "AWS never gets here");
}

#[test]
fn the_screen_takes_keys_while_an_expression_runs_away() {
    let runaway =
        condition("$states.input.n = 12 and ($f := function($x) { $f($x) }; $f(0))").to_string();
    let mut terminal = Terminal::open("read definition; $0 \"$definition\" '{\"n\": 1}'");
    terminal
        .expect(&format!("{runaway}\n"), "Choice → No")
        .expect("e2", "[stale]")
        .expect("3", "\"n\": 123");
    terminal.expect(BACKSPACE, "after one second");
}

#[test]
fn editing_a_tasks_result_changes_the_branch() {
    let sample = "samples/loyalty/loyalty.asl.json samples/loyalty/input.json --mocks \
                  samples/loyalty/mocks.json";
    let mut terminal = Terminal::open(&format!("$0 {sample}"));
    terminal
        .expect("", "Route → Standard")
        .expect("kb", "Data flow of Price")
        .expect("e00", "Route → Review");
    terminal.expect("\x13", "Saved the mocks");
    assert!(terminal.directory.read("samples/loyalty/mocks.json").contains("8000"));
}

/// Opens the executions of the shipping sample with `options`, after the commands in `setup`.
fn open_shipping(setup: &str, definition: &str, options: &str) -> Terminal {
    Terminal::open(&format!(
        "cd samples/shipping; {setup} exec \"$0\" {definition} --history log.jsonl {options}"
    ))
}

#[test]
fn many_executions_open_on_their_changes_with_run() {
    open_shipping("", "changed.asl.json", "--run")
        .expect("", "[Changes]")
        .expect("", "Same as recorded")
        .expect("\r", "executions")
        .expect("\r", "[rerun of ");
}

#[test]
fn changed_mocks_rerun_many_executions() {
    const MOCKS: &str = "samples/shipping/mocks.json";
    let mut terminal =
        open_shipping("echo {} >mocks.json;", "shipping.asl.json", "--mocks mocks.json");
    terminal.expect("", " 0 changed");
    let path = terminal.directory.path(MOCKS);
    std::fs::write(&path, r#"{"Get plan": {"0": {"Return": {"plan": "prime"}}}}"#).unwrap();
    terminal.expect("", " 23 changed");
    std::fs::write(&path, r#"{"Nobody": {"Return": 1}}"#).unwrap();
    terminal.expect("", "keeping the last good mocks").expect("", " 23 changed");
}

#[test]
fn fetched_executions_are_saved_and_open_again_without_aws() {
    const PREFIX: &str = "arn:aws:states:eu-west-1:123456789012";
    let mut terminal = Terminal::open(&format!(
        r#"mkdir bin; ln -s /bin/sh bin/aws; echo ready; read line; PATH=$PWD/bin
        echo 'exec /bin/cat "$1"' > stepfunctions; definition=samples/export/export.asl.json
        "$0" $definition --history {PREFIX}:stateMachine:export --save saved
        echo exit $?; read line; PATH=/missing "$0" $definition --history saved; echo exit $?"#
    ));
    let directory = &terminal.expect("", "ready").directory;
    let executions = ["first", "second"].map(|name| {
        let arn = format!("{PREFIX}:execution:export:{name}");
        serde_json::json!({"executionArn": arn, "startDate": 1, "stopDate": 2})
    });
    let machine = serde_json::json!({"name": "export", "stateMachineArn": "arn", "type": "STANDARD",
        "definition": directory.read("samples/export/export.asl.json")});
    directory.write("describe-state-machine", machine.to_string());
    directory.write("describe-state-machine-for-execution", machine.to_string());
    directory.write("list-executions", serde_json::json!({"executions": executions}).to_string());
    directory.write("get-execution-history", directory.read("samples/export/history.json"));
    for _ in ["fetched", "saved"] {
        terminal.expect("\r", "[Causes]").expect("", "2 executions").expect("\r", "second");
        terminal.expect("\r", "Steps 14/15").expect("q", "exit 0");
    }
}

#[test]
fn a_signal_rescues_the_edits_and_ctrl_c_in_the_editor_does_not_end_it() {
    let script = format!(
        "export TMPDIR=. EDITOR='sh -c \"kill -INT $PPID\"'; sh -c 'echo $$ > pid; exec $0 \
         {ORDERS} {INPUT}' $0; echo exit $?"
    );
    let mut terminal = Terminal::open(&script);
    terminal.expect("", "Route → Express").expect("Ee7", "12507").send_signal("TERM");
    let screen = terminal.expect("", "exit 2").screen.screen().contents();
    let rescued = screen.split_once("The unsaved input is in ").unwrap().1.lines().next().unwrap();
    assert!(terminal.directory.read(rescued).contains("12507"));
}

#[test]
fn reloading_survives_a_rebuilt_directory() {
    let mut terminal = Terminal::open(&format!("$0 {ORDERS} \"$(cat {INPUT})\""));
    let definition = terminal.expect("", "Route → Express").directory.read(ORDERS);
    std::fs::remove_dir_all(terminal.directory.path("samples")).unwrap();
    terminal
        .expect("", "[not reloaded]")
        .directory
        .write(ORDERS, definition.replace("1000", "2000"));
    terminal.expect("", "Route → Export");
}

#[test]
fn o_opens_the_editor_at_the_rule_and_invalid_text_is_saved_only_after_a_yes() {
    let mut terminal =
        Terminal::open(&format!("EDITOR='sh -c \"echo $0 > line\"' $0 {ORDERS} {INPUT}"));
    terminal.expect("", "Route → Express").expect("goe\"\x13", "not valid JSON. Save it over");
    assert_eq!(terminal.directory.read("line"), "+8\n");
}

#[test]
fn an_editor_that_fails_keeps_its_text() {
    let mut terminal = Terminal::open(&format!("EDITOR='sh editor' $0 {ORDERS} {INPUT}"));
    terminal
        .expect("", "Route → Express")
        .directory
        .write("editor", "sed -i.old s/Gold/gold/ $1; rm $1.old; exit 1");
    terminal
        .expect("E", "its text was kept")
        .expect("", "Route → Vip")
        .expect("u", "Route → Express");
}

/// Runs the debugger after the shell commands `setup`, and prints its exit code and terminal modes.
fn open_with_pid_file(setup: &str) -> Terminal {
    Terminal::open(&format!(
        "before=$(stty -g); sh -c 'echo $$ > pid; {setup}; exec $0 \"$@\"' $0 $PWD/{ORDERS} $PWD/{INPUT}; \
         echo exit $?; read line; [ $before = $(stty -g) ] && echo modes restored"
    ))
}

#[test]
fn a_failed_rescue_prints_the_text() {
    let mut terminal =
        open_with_pid_file("export TMPDIR=/missing; mkdir gone; cd gone; rmdir ../gone");
    terminal.expect("", "Route → Express").expect("e7", "12507").send_signal("TERM");
    terminal.expect("", "Cannot write the unsaved input").expect("", "exit 2").expect("", "12507");
}

#[test]
fn the_terminal_is_restored_when_the_process_dies() {
    let mut terminal = open_with_pid_file("true");
    terminal.expect("", "Route → Express").send_signal("KILL");
    let screen =
        terminal.expect("", "aborted or killed").expect("\n", "modes restored").screen.screen();
    assert!(!screen.alternate_screen() && !screen.hide_cursor());
}

#[test]
fn a_prompt_of_the_aws_cli_stays_visible_and_a_signal_ends_it() {
    let mut terminal = Terminal::open(
        "read line; mkdir bin; ln -s /bin/sh bin/aws; PATH=$PWD/bin:$PATH sh -c 'echo $$ > pid; \
         exec $0 replay arn:aws:states:eu-west-1:1:execution:a:b' $0; read line",
    );
    // The sleep outlasts the first redraws of the progress line.
    terminal.directory.write(
        "stepfunctions",
        "trap 'echo aws ended > /dev/tty; exit' TERM; printf 'MFA code: ' >&2; read code; \
         printf 'Role: ' > /dev/tty; exec 2> /dev/null; sleep 1; echo \"got $code\" > /dev/tty; \
         for second in 1 2 3 4 5 6 7 8 9; do sleep 1; done",
    );
    terminal.expect("\n", "MFA code:").expect("123\n", "Role: got 123").expect("", "MFA code: 123");
    terminal.send_signal("TERM").expect("", "aws ended");
}

#[cfg(target_os = "linux")]
#[test]
fn a_signal_at_a_hidden_prompt_restores_echo_and_ends_the_children_of_aws() {
    let mut terminal = Terminal::open(
        "trap '' HUP; read line; mkdir bin; ln -s /bin/sh bin/aws; PATH=$PWD/bin:$PATH sh -c \
         'echo $$ > pid; exec $0 replay arn:aws:states:eu-west-1:1:execution:a:b' $0; echo exited; \
         read line",
    );
    terminal.directory.write("stepfunctions", "stty -echo; sh child; exit");
    terminal.directory.write(
        "child",
        "trap 'echo child ended > /dev/tty; exit' TERM; exec 2> /dev/null; \
         echo 'MFA code:' > /dev/tty; for second in 1 2 3 4 5 6 7 8 9; do sleep 1; done",
    );
    terminal.expect("\n", "MFA code:").send_signal("TERM").expect("", "child ended");
    terminal.expect("", "exited").expect("echoed", "echoed");
}
