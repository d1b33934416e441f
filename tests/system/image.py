"""Writes trace images from docs/image-format.md alone, as another kernel would."""
import base64
import struct

HEADER, METADATA, RING, BLOCK, HISTOGRAM, ROWS, END = range(1, 8)
ON, SNAPSHOT, ENABLED, FILTERED, REWOUND = 1, 2, 4, 8, 16
IDLE = (0, "idle")

# None of these is one of our kernel's names, so whatever works, works by the roles.
SCHEMAS = {
    "swap": "os task/swap to:u64 to_name:comm why:u32 role=switch next=to next_name=to_name "
            "state=why",
    "ready": "os task/ready who:u64 who_name:comm role=waking thread=who name=who_name",
    "born": "os task/born who:u64 who_name:comm role=new_thread thread=who name=who_name",
    "step_in": "start boot/step_in what:str role=begin kind=stage label=what",
    "step_out": "start boot/step_out what:str role=end kind=stage label=what",
    "trap": "os call/trap number:u16 role=begin kind=syscall label=number names=number:calls",
    "untrap": "os call/untrap result:s32 role=end kind=syscall",
    "isr": "os hw/isr line:str role=begin kind=interrupt label=line",
    "rti": "os hw/rti role=end kind=interrupt",
    "wait": "os lock/wait which:str role=begin kind=lock label=which",
    "got": "os lock/got role=end kind=lock",
    "open": "app app/open what:str role=begin label=what",
    "shut": "app app/shut what:str role=end label=what",
    "tick": "app app/tick n:u64 role=instant",
    "say": "app app/say text:str role=log label=text",
    "level": "app app/level n:s64 what:str role=counter label=what value=n",
    "send": "app mail/send letter:u64 role=flow_out flow=letter",
    "take": "app mail/take letter:u64 role=flow_in flow=letter",
    "enter": "fn fn/enter f:sym48 d:u16 role=begin kind=call label=f depth=d",
    "late": "fn fn/enter f:sym48 d:u16 t:u64 c:u32 role=begin kind=call label=f depth=d time=t "
            "on_cpu=c",
    "leave": "fn fn/leave f:sym48 d:u16 role=end kind=call label=f depth=d",
    "hit": "fn fn/hit f:sym by:sym role=function label=f caller=by",
    "frames": "fn fn/frames all:stack role=stack",
    "want": "os mutex/want at:x32 by:u64 which:str role=begin kind=lock label=which id=at owner=by",
    "grab": "os mutex/grab at:x32 which:str role=begin kind=hold label=which id=at",
    "drop": "os mutex/drop at:x32 role=end kind=hold id=at",
    "halt": "os task/halt task:u64 role=block thread=task",
    "nap": "os task/nap on:str role=block label=on",
    "kill": "os task/kill who:u64 role=exit thread=who",
    "ask": "app io/ask tag:u32 what:str role=begin kind=request label=what id=tag",
    "answer": "app io/answer tag:u32 role=end kind=request id=tag",
    "ring": "os timer/ring what:str role=begin kind=timer label=what",
    "rung": "os timer/rung role=end kind=timer",
    "doze": "os hw/doze depth:u32 role=idle value=depth",
    "miss": "os hw/miss at:x64 role=fault address=at",
    "peek": "fn fn/peek all:stack role=sample",
    "worst": "fn fn/masked ns:u64 from:u64 began:sym role=latency value=ns since=from",
}
FUNCTIONS = {name: 0xffffffff80001000 + 0x100 * i
             for i, name in enumerate(["outer", "middle", "leaf"])}
OUTER, MIDDLE, LEAF = FUNCTIONS.values()


def checksum(seed, data):
    def step(total, word):
        total = (total ^ word) * 0x9e3779b1 & 0xffffffff
        return total ^ total >> 15
    total = step(~seed & 0xffffffff, len(data))
    whole = len(data) & ~3
    for word, in struct.iter_unpack("<I", data[:whole]):
        total = step(total, word)
    return step(total, int.from_bytes(data[whole:], "little"))


def raw(text):
    return text if isinstance(text, bytes) else text.encode()


class Ring:
    def __init__(self, image, buffer, cpu):
        self.image, self.buffer, self.cpu = image, buffer, cpu
        self.at = {"overwritten": 0, "full": 0, "nested": 0}
        self.blocks = []
        self.thread = self.written_thread = self.block = None

    def record(self, number, time, payload):
        payload += bytes(-len(payload) % 8)
        words = len(payload) // 8
        header = number | min(words, 15) << 12 | (time & (1 << 48) - 1) << 16
        self.block["records"].append(
            self.image.pack("Q", header) + self.image.pack("Q", words) * (words >= 15) + payload)

    def add(self, time, name, *values):
        if self.block is None or self.block["events"] == self.image.block_events:
            self.block = {"time": time, "at": list(self.at.values()), "events": 0, "records": []}
            self.blocks.append(self.block)
            self.written_thread = None
        if self.thread != self.written_thread:
            self.written_thread = self.thread
            self.record(0, time, self.image.pack(
                "Q16s" * (len(self.thread) // 2),
                *[part if isinstance(part, int) else raw(part) for part in self.thread]))
        self.record(list(self.image.schemas).index(name) + 1, time,
                    self.image.payload(name, values))
        self.block["events"] += 1
        self.at["overwritten"] += 1
        return self

    def on(self, *thread):
        """The id and name of the thread that runs from now on, and those of its process."""
        self.thread = thread
        return self

    def switch(self, time, thread, state=1):
        return self.add(time, "swap", thread[0], thread[1], state).on(*thread)

    def lose(self, count, cause="full"):
        self.at[cause] += count
        self.block = None
        return self

    def chunks(self):
        image = self.image

        def edge(flags, at):
            return image.chunk(RING, image.pack(
                "IHHQQ3Q32sIIII", image.instances.index(self.buffer) + 1, self.cpu, flags, 4096, 0,
                *at, raw(self.buffer), 0, image.flags, image.groups, 0))
        return [edge(0, [0, 0, 0]), *[
            image.chunk(BLOCK, image.pack(
                "IHHQ3Q", image.instances.index(self.buffer) + 1, self.cpu, block["events"],
                block["time"], *block["at"]) + b"".join(block["records"]))
            for block in self.blocks], edge(1, self.at.values())]


class Image:
    def __init__(self, cpus=2, order="<", hz=10**9, zero=0, schemas=SCHEMAS, block_events=50):
        self.cpus, self.order, self.zero, self.schemas = cpus, order, zero, schemas
        self.block_events = block_events
        self.version, self.boot, self.word_bytes, self.clock_bits = 1, 1, 8, 64
        self.flags, self.groups = ON | ENABLED, 1
        self.instances, self.rings, self.extra_chunks = [], {}, []
        self.lines = ["arch other", "name calls 1 read", "name calls 2 write"]
        self.lines += [f"clock_hz {hz}"] * bool(hz)
        self.lines += [f"event {i + 1} {schema}" for i, schema in enumerate(schemas.values())]
        self.lines += [f"symbol {address:#x} 256 {name}" for name, address in FUNCTIONS.items()]

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def chunk(self, kind, payload):
        return self.pack("4I", 0x43544b89, kind, len(payload), checksum(kind, payload)) + payload

    def payload(self, name, values):
        types = [word.split(":")[1] for word in self.schemas[name].split()
                 if ":" in word and "=" not in word]
        parts = []
        for kind, value in zip(types, values, strict=True):
            if kind == "stack":
                parts.append(self.pack(f"{len(value)}Q", *value))
            elif kind in ("f32", "f64", "bool"):
                parts.append(self.pack({"f32": "f", "f64": "d", "bool": "?"}[kind], value))
            elif kind in ("comm", "str"):
                parts.append(self.pack("16s", raw(value)) if kind == "comm" else raw(value) + b"\0")
            else:
                bits = int(kind.lstrip("usxym") or 64)
                parts.append((value % (1 << bits)).to_bytes(
                    bits // 8, "little" if self.order == "<" else "big"))
        return b"".join(parts)

    def ring(self, cpu=0, instance="main"):
        if instance not in self.instances:
            self.instances.append(instance)
        return self.rings.setdefault((instance, cpu), Ring(self, instance, cpu))

    def histogram(self, number, lines, rows, dropped=0):
        rows = [b"".join(self.pack("Q", cell) if isinstance(cell, int) else cell for cell in row)
                for row in rows]
        self.extra_chunks += [
            self.chunk(HISTOGRAM, self.pack("IHHQ", number, len(rows[0]) // 8, 0, dropped)
                       + b"".join(raw(line) + b"\n" for line in lines)),
            self.chunk(ROWS, self.pack("II", number, 0) + b"".join(rows))]

    def preamble(self):
        return [self.chunk(HEADER, self.pack("IIIHBBQ", self.version, self.boot, 4096, self.cpus,
                                             self.word_bytes, self.clock_bits, self.zero)),
                self.chunk(METADATA, b"".join(raw(line) + b"\n" for line in self.lines))]

    def chunks(self):
        return [*self.preamble(), *[chunk for ring in self.rings.values()
                                    for chunk in ring.chunks()],
                *self.extra_chunks, self.chunk(END, b"")]

    def save(self, path):
        path.write_bytes(b"".join(self.chunks()))
        return path

    def console_lines(self):
        pieces = [data[at:at + 72]
                  for data in (b"".join(self.chunks()),
                               b"".join(self.preamble()) + self.chunk(END, b""))
                  for at in range(0, len(data), 72)]
        return [f"@KT1 {number:x} {base64.b64encode(piece).decode()} {checksum(number, piece):08x}"
                for number, piece in enumerate(pieces)]


def small_system(order="<", name="alpha", instances=("main",), stage_cost=0):
    """Two threads on two CPUs, with one of everything."""
    image = Image(order=order)
    alpha, beta = (7, name, 7, name), (8, "beta", 7, name)
    image.lines += ["milestone scheduler 400", f"milestone user {1500 + stage_cost}",
                    "event_cost 20 10", "tracer_stage clocks", "deterministic 1"]
    for skew, instance in enumerate(instances):
        first, second = image.ring(0, instance), image.ring(1, instance)

        def at(time):
            return time + skew + stage_cost * (time > 250)
        first.on(*IDLE).add(at(100), "step_in", "clocks").add(at(200), "step_out", "clocks")
        first.add(at(210), "step_in", "memory").add(at(500), "step_out", "memory")
        first.switch(at(600), alpha, 0).add(at(700), "open", name).add(at(800), "trap", 2)
        first.add(at(810), "enter", OUTER, 0).add(at(820), "enter", LEAF, 1)
        first.add(at(850), "leave", LEAF, 1).add(at(860), "send", 5)
        first.add(at(870), "ready", 8, "beta").add(at(910), "leave", OUTER, 0)
        first.add(at(920), "wait", "heap").add(at(960), "got").add(at(1000), "untrap", -3)
        first.add(at(1100), "level", -4, name).add(at(1150), "say", name)
        first.add(at(1200), "shut", name).switch(at(1300), IDLE)
        second.on(*IDLE).add(at(650), "isr", "timer").add(at(690), "rti")
        second.add(at(700), "enter", MIDDLE, 0).add(at(720), "leave", MIDDLE, 0)
        second.switch(at(950), beta, 0).add(at(1400), "trap", 1).add(at(1450), "take", 5)
        second.add(at(1600), "untrap", 0).add(at(1700), "tick", 1).switch(at(2000), IDLE, 16)
    return image
