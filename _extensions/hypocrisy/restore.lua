-- Puts back the raw blocks that deferred.lua holds.
return { { RawBlock = require("./deferred").restore_block } }
