/** One entry of a function's log. */
export interface LogEvent {
  time: string;
  /** The function's name. */
  function: string;
  stream: string;
  /** As it was logged. */
  message: string;
}
