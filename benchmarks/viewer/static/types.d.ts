// The data that Python writes into the page. A game of n moves has n + 1 positions: move `ply`,
// counted from 0, is played in position `ply`. A seat is 0 for the first player, or 1.

/** From page.py. */
interface Page {
  subject: "game" | "mistake";
  sides: [string, string];
  actionNames: string[];
  passAction: number | null;
  /** What a margin counts, if the game has a word for it. */
  unit: string | null;
  /** If not, a value is only a win, a draw or a loss. */
  hasMargins: boolean;
  clearLead: number;
  phases: string[];
  notes: string[];
  entries: Entry[];
}

/** A row of the list, from entries.py. */
interface Entry {
  number: number;
  players: [string, string];
  winner: number | null;
  /** How it was decided, if not on the board. */
  ending: string;
  counts: [number, number] | null;
  margin: number;
  length: number;
  /** The most that one move of each seat lost, if the moves were judged. */
  worst: [number | null, number | null] | null;
  /** The lines of a mistake's row, in place of the players. */
  summary: string[];
  /** Its `Game`, as JSON in zlib in Base64. */
  packed: string;
}

interface Game {
  scene: Scene;
  /** The seat that is to move in each position. */
  movers: number[];
  /** The position in which it was set up, as the commands read it. */
  start: string | null;
  dealt: number;
  /** What the last move was, if it forfeited the game. */
  forfeit: "illegal" | "resigns" | "unread" | null;
  replies: Reply[];
  analysis?: Analysis;

  // For each move. A cell of -1 is not on the board.
  actions: (number | null)[];
  playedCells: number[];

  // For each position.
  legal: number[][];
  legalCells: number[][];
  counts: [number, number][] | null;
}

/** See `Scene` in rendering.py. */
interface Scene {
  kind: "grid" | "text" | "picture";
  frames: string[];
  captions: string[];
  movesInWords: string[];
  columns: number;
  columnNames: string[];
  rowNames: string[];
  numberedFrom: number[];
}

interface Reply {
  ply: number;
  verdict: "legal" | "illegal" | "unread";
  replaced: boolean;
  text: string;
  reasoning: string;
  refusal: string;
}

type Mark = "" | "?" | "??";

/** From analysis.py. A value or a loss is a whole number, or null where nothing was judged. */
interface Analysis {
  /** The seat whose margins all the values are, whoever is to move. */
  side: number;

  // For each move. `values` has one for each of its position's legal actions.
  values: (number | null)[][];
  bestActions: number[][];
  losses: (number | null)[];
  exact: boolean[];
  marks: Mark[];
  phases: number[] | null;

  // For each position: its value, and whether it is exact.
  leads: (number | null)[];
  solved: boolean[];

  turningPly: number | null;
  remark: string;
}

/** A position of a game: all that a part of the page needs to draw itself. */
interface Spot {
  entry: Entry;
  game: Game;
  /** How many moves have been played. */
  move: number;
}

/** A legal move. */
interface Choice {
  name: string;
  cell: number;
  value: number | null;
  isExact: boolean;
  isBest: boolean;
  isPlayed: boolean;
}
