// What the server sends. See api.py, overview.py and remote.py.

export interface Index {
  runs: { name: string; game: string }[];
  agents: { name: string; game: string }[];
  games: string[];
  shelves: string[];
}

export interface State {
  name: string;
  left: string;
  right: string;
  pads: string[];
  level: number;
}

export interface Game {
  states: State[];
  levels: number;
  can_make: boolean;
  /** Each character's special moves, by name. */
  characters: Record<string, Record<string, string>>;
  /** A fighter's name for each attack button, such as LP. */
  attacks: Record<string, string>;
}

export interface Line {
  name: string;
  x: number[];
  y: (number | null)[];
}

export interface Overview {
  step: number;
  seconds: number;
  steps_per_second: number | null;
  episodes: number;
  stop_steps: number | null;
  stop_seconds: number | null;
  workers: {
    state: string;
    about: string;
    results: { won: boolean | null; return: number | null }[];
  }[];
  curves: { title: string; lines: Line[] }[];
  tables: Record<string, string[][]>;
  result: string;
  problems: string[];
  can_compare: boolean;
  events: string[];
}

export interface Look {
  step: number;
  seconds: number;
  evaluating: boolean;
  workers: { playing: string; upcoming: string; pinned: boolean }[];
  abouts: string[];
  pictures: Record<number, string>;
}

export interface Said {
  text: string;
  command?: string | null;
}

export interface Replay {
  frames: number;
  about: string;
  decisions: [frame: number, action: string, value: number | null][];
}

export interface Answers {
  index: Index;
  game: Game;
  run: Overview;
  look: { look?: Look; ending?: Said | null; rest_seconds: number };
  assign: unknown;
  stop: null;
  shelf: { name: string; about: string }[];
  replay: Replay;
}

export interface Results {
  film: { frame_rate: number };
  capture: Said;
  compare: { note: string };
}

export type Message =
  | { type: "ping" | "done" }
  | { type: "progress"; share: number }
  | { type: "begin"; controls: string[][]; sound_rate: number | null }
  | { type: "pause"; why: string | null }
  | ({ type: "note" | "error" | "refused" | "saved" } & Said)
  | ({ type: "outcome"; replay: string | null } & Said);

export interface Plotly {
  react(element: HTMLElement, traces: object[], layout: object, options: object): Promise<void>;
}
