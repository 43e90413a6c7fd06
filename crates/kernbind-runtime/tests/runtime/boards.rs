//! Board files, and each rule of placement.

use std::fs;

use kernbind_runtime::{Board, Buffer, Device, ErrorKind, Queue};

use crate::fixture::*;

/// A queue on a new device with four banks of four pages.
fn board(more: &str) -> Queue {
    board_on(&Device::select("auto").unwrap(), 4, "16KiB", more)
        .queue()
        .unwrap()
}

fn banks<const N: usize>(buffers: [&Buffer; N]) -> [Option<usize>; N] {
    buffers.map(|buffer| Some(buffer.location()?.bank))
}

const WIRED: &str =
    "connectivity = ['sp=vadd_1.a:DDR[0]', 'sp=vadd_1.b:DDR[0:2]', 'sp=scale_add_1.x:DDR[1]']";

#[test]
fn a_buffer_waits_for_a_launch_then_goes_where_its_argument_reaches() {
    let queue = board(WIRED);
    let (a, b, sum) = (
        upload(&queue, &[1, 2]),
        queue.device().allocate(8).unwrap(),
        queue.zeroed(8).unwrap(),
    );
    queue.fill(&b, &10u32.to_ne_bytes()).unwrap();
    queue.write(&b, 4, &20u32.to_ne_bytes()).unwrap();
    assert_eq!(words(&queue, &b), [10, 20]);
    assert_eq!(banks([&a, &b, &sum]), [None; 3]);

    apply(&queue, "vadd", &[&a, &b, &sum], &[]).unwrap();
    assert_eq!(banks([&a, &b, &sum]), [Some(0), Some(2), Some(3)]);
    assert_eq!(
        (words(&queue, &sum), queue.counters().moves),
        (vec![11, 22], 0)
    );

    // It moves when it must, and then stays while it can.
    apply(&queue, "scale_add", &[&b], &[2, 0]).unwrap();
    apply(&queue, "vadd", &[&a, &b, &sum], &[]).unwrap();
    assert_eq!(
        (banks([&b]), words(&queue, &sum)),
        ([Some(1)], vec![21, 42])
    );
    assert_eq!(
        (queue.counters().moves, queue.counters().moved_bytes),
        (1, 8)
    );
    let uses: Vec<_> = queue
        .device()
        .bank_use()
        .iter()
        .map(|bank| {
            (
                bank.used_bytes,
                bank.peak_bytes,
                bank.uploaded_bytes,
                bank.moves,
            )
        })
        .collect();
    assert_eq!(
        uses,
        [
            (4096, 4096, 8, 0),
            (4096, 4096, 0, 1),
            (0, 4096, 8, 0),
            (4096, 4096, 0, 0)
        ]
    );
}

#[test]
fn a_named_bank_is_kept_or_the_launch_changes_nothing() {
    let queue = board(WIRED);
    let (free, named) = (upload(&queue, &[1]), Buffer::zeroed(4096).in_bank(3));
    let part = named.slice(1024, 4).unwrap();
    let words_of_it = [
        "`b`",
        "`vadd`",
        "DDR[3]",
        "DDR[0] (16384 bytes free), DDR[1]",
    ];
    refused(
        apply(&queue, "vadd", &[&free, &part, &free], &[]),
        ErrorKind::Unreachable,
        &words_of_it,
    );
    assert_eq!(banks([&free, &named]), [None; 2]);
    assert!(
        queue
            .device()
            .bank_use()
            .iter()
            .all(|bank| bank.peak_bytes == 0)
    );
    refused(
        queue.migrate(&[Buffer::zeroed(4).in_bank(99)]),
        ErrorKind::Unreachable,
        &["99"],
    );

    apply(&queue, "vadd", &[&free, &free, &part], &[]).unwrap();
    assert_eq!(
        (banks([&free, &named]), words(&queue, &part)),
        ([Some(0), Some(3)], vec![2])
    );
    assert_eq!(part.location().unwrap().address, Some(3 * 16384 + 1024));
}

#[test]
fn one_buffer_on_two_arguments_needs_a_bank_that_both_reach() {
    let queue = board(
        "connectivity = ['sp=vadd_1.a:DDR[0:1]', 'sp=vadd_1.b:DDR[1:2]', 'sp=vadd_1.sum:DDR[3]']",
    );
    let (both, sum) = (upload(&queue, &[4]), queue.zeroed(4).unwrap());
    refused(
        apply(&queue, "vadd", &[&both, &sum, &sum], &[]),
        ErrorKind::Unreachable,
        &["`b` and `sum`"],
    );
    apply(&queue, "vadd", &[&both, &both, &sum], &[]).unwrap();
    assert_eq!((banks([&both]), words(&queue, &sum)), ([Some(1)], vec![8]));
}

#[test]
fn a_full_bank_spills_then_refuses_then_recovers() {
    let queue = board("connectivity = ['sp=churn_1.x:DDR[1:2]']");
    let churn = |length| {
        let buffer = Buffer::zeroed(length);
        apply(&queue, "churn", &[&buffer.slice(0, 4).unwrap()], &[ROUNDS]).map(|_| buffer)
    };
    let (first, second) = (churn(12_289).unwrap(), churn(8192).unwrap());
    assert_eq!(banks([&first, &second]), [Some(2), Some(1)]);
    refused(
        churn(8193),
        ErrorKind::OutOfMemory,
        &[
            "`x`",
            "8193",
            "DDR[1] (8192 bytes free), DDR[2] (0 bytes free)",
        ],
    );
    // Its kernel may still be running, and then the next buffer has to wait for the room.
    drop(second);
    assert_eq!(banks([&churn(16_384).unwrap()]), [Some(1)]);
}

#[test]
fn spread_prefers_banks_that_the_launch_does_not_use() {
    for (setting, expected) in [("", [3, 3, 3]), ("placement = 'spread'", [3, 2, 1])] {
        let queue = board(setting);
        let [a, b, sum] = [(); 3].map(|()| Buffer::zeroed(4));
        apply(&queue, "vadd", &[&a, &b, &sum], &[]).unwrap();
        assert_eq!(banks([&a, &b, &sum]), expected.map(Some));
    }
}

#[test]
fn compute_units_are_chosen_at_each_launch() {
    let queue = board(
        "connectivity = ['sp=left.x:DDR[0]', 'sp=right.x:DDR[2]', 'nk=scale_add:2:left.right']",
    );
    let any = kernel(queue.device(), "scale_add");
    assert!(any.unit_names().eq(["left", "right"]));
    let scale = |kernel, buffer: &Buffer| run(&queue, &over_words(kernel, &[buffer], &[1, 1]));
    let [first, second, tied] = [
        Buffer::zeroed(4),
        Buffer::zeroed(4),
        Buffer::zeroed(4).in_bank(2),
    ];
    for buffer in [&first, &second, &second, &first, &first, &tied, &tied] {
        scale(&any, buffer).unwrap();
    }
    assert_eq!(
        (banks([&first, &second]), queue.counters().moves),
        ([Some(0), Some(2)], 0)
    );

    let left = any.program().kernel("scale_add:{left}").unwrap();
    refused(scale(&left, &tied), ErrorKind::Unreachable, &["left"]);
    scale(&left, &second).unwrap();
    assert_eq!(
        (banks([&second]), words(&queue, &second)),
        ([Some(0)], vec![3])
    );
    refused(
        scale(&any, &Buffer::zeroed(4).in_bank(1)),
        ErrorKind::Unreachable,
        &["left", "right"],
    );
    refused(
        any.program().kernel("scale_add:{left,rihgt}"),
        ErrorKind::NoKernel,
        &["did you mean `right`"],
    );
    refused(
        any.program().kernel("scale_add:left"),
        ErrorKind::NoKernel,
        &["{unit_a"],
    );

    let early = upload(&queue, &[6]);
    any.program()
        .kernel("scale_add:{ right }")
        .unwrap()
        .place(0, &early)
        .unwrap();
    assert_eq!(
        (banks([&early]), words(&queue, &early)),
        ([Some(2)], vec![6])
    );
}

#[test]
fn an_fpga_kernel_loads_as_text_and_may_overrun() {
    let queue = board("connectivity = ['sp=task_1.x:DDR[0]', 'sp=other_1.vaules:DDR[0]']");
    let source = "\u{feff}kernel __attribute__((reqd_work_group_size(1, 1, 1))) __attribute__((xcl_dataflow))\r
        void task(global uint *x) {\r
            local uint row[4] __attribute__((xcl_array_partition(complete, 1)));\r
            __attribute__((xcl_pipeline_loop(1))) __attribute__((opencl_unroll_hint(2)))\r
            fill: for (int i = 0; i < 1030; i++) x[i] = i;\r
        }\r
        kernel void other(global uint *values) {}\0";
    let program = queue.device().load(source.as_bytes()).unwrap();
    let buffer = Buffer::zeroed(4096);
    run(
        &queue,
        &over_words(
            &program.kernel("task").unwrap(),
            &[&buffer.slice(0, 4).unwrap()],
            &[],
        ),
    )
    .unwrap();
    assert!(words(&queue, &buffer).into_iter().eq(0..1024));
    refused(
        program.kernel("other"),
        ErrorKind::Board,
        &["did you mean `values`"],
    );
}

#[test]
fn a_board_file_and_its_cfg_are_read_as_windows_saves_them() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("my board.TOML");
    let device = |name| {
        format!(
            "[[device]]\r\nname = '{name}'\r\nbanks = [{{ tag = 'HBM[0]', size = '1M' }}, {{ tag = 'HBM[1]', size = 8192, base = 0x4000_0000 }}]\r\n"
        )
    };
    let text = format!(
        "\u{feff}platform = 'Xilinx'\r\n{}{}connectivity = 'link.cfg'\r\n",
        device("card0"),
        device("card1")
    );
    fs::write(
        &path,
        text.encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<_>>(),
    )
    .unwrap();
    let settings = "debug=1\r\n[connectivity] # wiring\r\n sp = vadd_2.a : HBM[0:1].7.RAMA\r\nnk=vadd:2\r\nslr=vadd_1:SLR0\r\n[vivado]\r\nsp=nonsense\r\n";
    fs::write(folder.path().join("link.cfg"), settings).unwrap();

    assert_eq!(Board::open(&path).unwrap().platform(), "Xilinx");
    let select = |suffix| Device::select(&format!("{}{suffix}", path.display()));
    assert_eq!(select("").unwrap(), select(":card0").unwrap());
    refused(select(":card2"), ErrorKind::NoDevice, &["card2"]);
    let second = select(":card1").unwrap();
    assert_eq!(Device::select(second.id()).unwrap(), second);
    let info = second.info();
    assert_eq!(
        (info.local_memory, info.max_allocation, info.banks[1].base),
        (16 << 10, 1 << 20, Some(0x4000_0000))
    );
    assert!(
        kernel(&second, "vadd")
            .unit_names()
            .eq(["vadd_1", "vadd_2"])
    );
}

#[test]
fn mistakes_in_a_board_file_are_named() {
    let device = "[[device]]\nname = 'card'\n";
    let with_banks = |banks: &str| format!("{device}banks = [{banks}]");
    let with = |line: &str| {
        format!(
            "{}\n{line}",
            with_banks("{ tag = 'DDR[0]', size = '1MiB' }")
        )
    };
    let wired = |lines: &str| with(&format!("connectivity = [{lines}]"));
    let cases = [
        (String::new(), "no [[device]]"),
        (
            format!("version = 2\nnew_key = 1\n{}", with("")),
            "version 2",
        ),
        (with("run_on = 'cpu'"), "board:4:1"),
        (with("run_on = 'cpu'"), "did you mean `runs_on`?"),
        (with("placement = 'spred'"), "did you mean `spread`?"),
        (with("\n").repeat(257), "at most 256 devices"),
        (with("runs_on = 'cpu'\nplugin = 'a.so'"), "keep one"),
        (with("runs_on = 'self.toml'"), "another board"),
        (with("plugin = 'libmissing.so'"), "libmissing.so"),
        (with("local_memory = '1GiB'"), "local memory"),
        (with("connectivity = 'missing.cfg'"), "missing.cfg"),
        (with("connectivity = 3"), "a list of lines"),
        (with(&with("")), "two devices are called `card`"),
        (with_banks(""), "1 to 64 banks"),
        (with_banks("{ tag = 'A', size = 'big' }"), "not a size"),
        (with_banks("{ tag = 'A', size = 64 }"), "the least is 4096"),
        (
            with_banks("{ tag = 'A', size = 4096, base = 5 }"),
            "multiple of 4096",
        ),
        (
            with_banks("{ tag = 'A', size = 4096 }, { tag = 'A', size = 4096 }"),
            "two banks",
        ),
        (wired("'sp=k_1.a:DDR[1]'"), "no bank DDR[1]; it has DDR[0]"),
        (wired("'sp=k_1.a:DDR[0:99999999999]'"), "no bank DDR[1]"),
        (wired("'sp=k_1.a:DDR[1:0]'"), "backwards"),
        (wired("'sp=k_1:DDR[0]'"), "sp=unit.argument:TAG"),
        (wired("'sp=k_2.a:DDR[0]'"), "k_2"),
        (
            wired("'nk=k:2:left,right', 'sp=k_1.a:DDR[0]'"),
            "left, right",
        ),
        (wired("'nk=k:0'"), "count"),
        (wired("'nk=k:2:only'"), "1 names for 2"),
        (wired("'nk=k:1', 'nk=k:2'"), "two nk= lines"),
        (wired("'nonsense'"), "key=value"),
        (wired("'[conectivity]'"), "did you mean `[connectivity]`?"),
        (wired("'[Connectivity]', 'SP=k_1.a:DDR[1]'"), "no bank"),
        (wired("'sp=k_1.a:DDR[0],DDR[1]'"), "a line of its own"),
        (wired("'sp=“k_1.a:DDR[0]”'"), "not ASCII"),
        (
            wired("'nk=a:1000', 'nk=b:25'"),
            "at most 1024 compute units",
        ),
        (wired(&"'sp=k_1.a:DDR[0]',".repeat(16_385)), "at most 16384"),
    ];
    for (text, words) in cases {
        refused(Board::parse(&text, ""), ErrorKind::Board, &[words]);
    }
}

#[test]
fn a_port_stands_for_the_arguments_that_use_it() {
    let pragmas = "#pragma HLS INTERFACE m_axi port=a offset=slave bundle=gmem1\n#pragma HLS INTERFACE mode=m_axi bundle=gmem1 port = c";
    for (pragmas, lines, expected) in [
        ("", "'sp=k_1.m_axi_gmem:DDR[1]'", [1, 1, 1]),
        (
            "",
            "'sp=k_1.a:DDR[0]', 'sp=k_1.m_axi_gmem:DDR[2]', 'sp=k_1.m_axi_gmem1:DDR[1]'",
            [0, 1, 2],
        ),
        (
            "",
            "'sp=k_1.M_AXI_GMEM1:DDR[0]', 'sp=k_1.m_axi_c:DDR[2]'",
            [3, 0, 2],
        ),
        (
            pragmas,
            "'sp=k_1.m_axi_gmem1:DDR[0]', 'sp=k_1.m_axi_gmem:DDR[2]'",
            [0, 2, 0],
        ),
    ] {
        let queue = board(&format!("connectivity = [{lines}]"));
        let source = format!(
            "kernel void k(global int *a, int n, global int *b, global int *c) {{\n{pragmas}\n*a = *b = *c = n; }}"
        );
        let kernel = queue
            .device()
            .build(&source, "")
            .unwrap()
            .kernel("k")
            .unwrap();
        let buffers = [(); 3].map(|()| Buffer::zeroed(4));
        for (index, buffer) in [0, 2, 3].into_iter().zip(&buffers) {
            kernel.place(index, buffer).unwrap();
        }
        assert_eq!(banks(buffers.each_ref()), expected.map(Some), "{lines}");
    }
}

#[test]
fn a_kernel_tells_its_attributes_and_qualifiers() {
    let source =
        "kernel __attribute__((vec_type_hint(int4))) __attribute__((reqd_work_group_size(1, 2, 1)))
        void k(local const int *a, global int *b) { *b = *a; }";
    // The second may come from the cache.
    for _ in 0..2 {
        let queue = board_on(&Device::select("cpu").unwrap(), 4, "16KiB", "")
            .queue()
            .unwrap();
        let kernel = queue
            .device()
            .build(source, "")
            .unwrap()
            .kernel("k")
            .unwrap();
        let attributes = kernel.attributes();
        assert!(
            attributes.contains("vec_type_hint(int4)")
                && attributes.matches("reqd_work_group_size").count() == 1,
            "{attributes}"
        );
        assert_eq!(
            [0, 1].map(|index| kernel.qualifiers(index).is_const),
            [true, false]
        );
        refused(
            kernel.check_argument(0, &kernbind_runtime::Argument::Local(20_000)),
            ErrorKind::ArgumentSize,
            &["`local_memory`"],
        );
    }
}
