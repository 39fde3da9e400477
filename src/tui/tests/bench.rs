//! A debugger on a screen in memory, and the subjects that the tests open.

use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use serde_json::json;

use crate::definition::timestamp;
use crate::eval::{Clock, Environment};
use crate::execution::{Mocks, read_history};
use crate::source::{Settings, TextSource};
use crate::tui::app::App;
use crate::tui::session::{JobKind, Message};
use crate::tui::{ExecutionAccess, Launch, Opening, Setup, process_events};
use crate::value::Root;
use crate::workspace::document::Document;
use crate::workspace::{BufferId, Project, Selected, Sources, Supplied};

pub(super) const ORDERS: &str = "samples/orders/orders.asl.json";

/// A debugger, with the size of its screen.
pub(super) struct Bench {
    pub app: App,
    pub messages: Receiver<Message>,
    pub size: (u16, u16),
}

pub(super) fn sample(path: &str) -> String {
    std::fs::read_to_string(path).unwrap()
}

pub(super) fn key(name: &str) -> Event {
    use KeyCode::*;
    let codes = [
        Up, Down, Left, Right, Home, End, PageUp, PageDown, Enter, Esc, Tab, BackTab, Backspace,
        Delete,
    ];
    let plain = codes
        .into_iter()
        .find(|code| format!("{code:?}") == name)
        .unwrap_or(Char(name.chars().last().unwrap()));
    Event::Key(KeyEvent::new(
        plain,
        if name.starts_with("C-") { KeyModifiers::CONTROL } else { KeyModifiers::NONE },
    ))
}

pub(super) fn alone(project: &Project) -> Option<Selected> {
    project.select_runnable(&project.select_one(None).ok()?).ok()
}

fn setup(project: &Project, mocks: &str) -> Setup {
    let machine = project.machines[0].clone();
    let mocks = Mocks::parse(&mocks.parse().unwrap(), None, &machine).unwrap();
    Setup { machine, recorded: None, mocks, is_run: true, start: None }
}

impl Bench {
    /// The input is given as text, so no test can write to a sample.
    pub(super) fn open(
        definition: &str,
        input: Option<&str>,
        opening: impl FnOnce(&Project) -> Opening,
    ) -> Self {
        let origin = TextSource::from(std::ffi::OsString::from(definition));
        let project =
            Project::load(Sources { origin, settings: Settings::default(), machine: None })
                .unwrap();
        let environment =
            Environment::new(Clock::Given(timestamp::parse("2026-03-02T09:00:00Z").unwrap()), 1);
        let supplied = Supplied {
            environment,
            annotations: Vec::new(),
            texts: [input.map(|text| (TextSource::Stdin, text.to_owned())), None, None],
        };
        let (sender, messages) = mpsc::channel();
        let launch = Launch {
            opening: opening(&project),
            project,
            supplied,
            mocks_file: Document::blank(),
            cases: None,
            mouse: true,
            colour: true,
        };
        let reopen_command = Some("sfnwhy machine.json --history history.json".to_owned());
        let access = ExecutionAccess { reopen_command, ..ExecutionAccess::default() };
        let mut bench = Self { app: App::new(launch, access, sender), messages, size: (80, 24) };
        bench.send(Vec::new());
        bench
    }

    pub(super) fn orders(input: &str) -> Self {
        Self::open(ORDERS, Some(&sample(&format!("samples/orders/{input}.json"))), |project| {
            Opening::State(alone(project))
        })
    }

    pub(super) fn history() -> Self {
        Self::open_history("samples/export/export.asl.json", &sample("samples/export/history.json"))
    }

    pub(super) fn open_payment() -> Self {
        Self::open_history(
            "samples/payment/payment.asl.json",
            &sample("samples/payment/history.json"),
        )
    }

    pub(super) fn open_history(definition: &str, history: &str) -> Self {
        let given = Environment::new(Clock::Real(chrono::Utc::now()), 0);
        let executions = read_history("history", history, &given).unwrap();
        Self::open(definition, None, |project| {
            let recorded = Some((executions.into(), 0));
            Opening::Execution(
                Setup { recorded, is_run: false, ..setup(project, "{}") }.into(),
                None,
            )
        })
    }

    pub(super) fn run(definition: &str, input: &str, mocks: &str) -> Self {
        Self::open(definition, Some(input), |project| {
            Opening::Execution(setup(project, mocks).into(), None)
        })
    }

    pub(super) fn loyalty() -> Self {
        let [input, mocks] =
            ["input", "mocks"].map(|name| sample(&format!("samples/loyalty/{name}.json")));
        Self::run("samples/loyalty/loyalty.asl.json", &input, &mocks)
    }

    pub(super) fn long_names() -> Self {
        let status = "$.morning_enrich_poll.Status";
        let guarded = |value: &str, next: &str| {
            let guard = json!({"Variable": status, "IsPresent": true});
            let test = json!({"Variable": status, "StringEquals": value});
            json!({"And": [guard, test], "Next": next})
        };
        let definition = json!({"StartAt": "WaitForMorningEnrich", "States": {
            "WaitForMorningEnrich": {"Type": "Task", "Resource": "poll",
                "ResultPath": "$.morning_enrich_poll", "Next": "CheckMorningEnrichStatus"},
            "CheckMorningEnrichStatus": {"Type": "Choice", "Choices": [
                guarded("InProgress", "WaitForMorningEnrich"),
                guarded("Success", "CheckSkipPredictorInference"),
                {"Variable": "$.morning_enrich_attempts.count",
                    "NumericGreaterThanEquals": 216, "Next": "ExtractMorningEnrichError"},
            ], "Default": "ExtractMorningEnrichError"},
            "CheckSkipPredictorInference": {"Type": "Succeed"},
            "ExtractMorningEnrichError": {"Type": "Fail"},
        }});
        let result = json!({"Status": "Success", "Output": "{\"rows\": 12}",
            "SdkHttpMetadata": {"HttpStatusCode": 200}});
        Self::run(
            &definition.to_string(),
            "{}",
            &json!({"WaitForMorningEnrich": {"Return": result}}).to_string(),
        )
    }

    pub(super) fn get_header(&mut self) -> String {
        self.screen().lines().take(2).collect()
    }

    pub(super) fn traffic() -> Self {
        Self::open(ORDERS, None, |project| {
            Opening::Inputs(alone(project), sample("samples/orders/traffic.jsonl") + "not JSON")
        })
    }

    pub(super) fn send(&mut self, events: Vec<Event>) -> &mut Self {
        self.app.handle(Message::Events(events));
        process_events(&mut self.app, &self.messages, Duration::from_secs(20));
        while [JobKind::Fix, JobKind::Rerun].iter().any(|kind| self.app.session.jobs.is_busy(*kind))
        {
            self.app.handle(self.messages.recv_timeout(Duration::from_secs(60)).unwrap());
        }
        self
    }

    pub(super) fn press(&mut self, keys: &str) -> &mut Self {
        self.send(keys.split(' ').map(key).collect())
    }

    pub(super) fn buffer(&mut self) -> ratatui::buffer::Buffer {
        let mut terminal = Terminal::new(TestBackend::new(self.size.0, self.size.1)).unwrap();
        self.app.panes.lay_out(&self.app.session, terminal.get_frame().area());
        terminal.draw(|frame| self.app.panes.draw(frame)).unwrap().buffer.clone()
    }

    pub(super) fn screen(&mut self) -> String {
        let buffer = self.buffer();
        let rows = buffer
            .content
            .chunks(self.size.0.into())
            .map(|row| row.iter().map(|cell| cell.symbol()).collect::<String>());
        rows.map(|row| format!("{}\n", row.trim_end())).collect()
    }

    #[track_caller]
    pub(super) fn shows(&mut self, text: &str) -> &mut Self {
        let screen = self.screen();
        assert!(screen.contains(text), "no `{text}` in\n{screen}");
        self
    }

    pub(super) fn input(&self) -> &str {
        self.app.session.editors.editor(&BufferId::Given(Root::Input)).unwrap().text()
    }
}
