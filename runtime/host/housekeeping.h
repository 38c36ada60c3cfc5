// Giving memory back when the program has gone quiet.
//
// Collections are paced by allocation, and caches are emptied by use, so a program that idles after
// a peak would keep it. When the process's size has changed much and the program has been quiet for
// a moment, one service thread collects and empties every cache. Its cost is thus paid for by that
// change, and a program that stays idle is left alone.
#pragma once

namespace heddle {

void start_housekeeping();

}  // namespace heddle
