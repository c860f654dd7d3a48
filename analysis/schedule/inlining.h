#pragma once

#include <span>
#include <string_view>

#include "analysis/schedule/call.h"
#include "analysis/schedule/inverse.h"
#include "analysis/schedule/scope.h"

/// What compute_inline and reverse_compute_inline share: both do away with a block and a buffer.
namespace heddle::schedule {

[[noreturn]] void refuse_inline(
    const Call& call, const ir::Block& block, std::string_view reason,
    std::string_view help = "keep the block, and attach it with compute_at or reverse_compute_at");

/// The one store that is the body of the block to inline.
const ir::Store& require_single_store(const Call& call, const ir::Block& block);

/// Every iterator of the block to inline, as a function of the element of `buffer` that it accesses at `indices`.
Inverse require_inverse(Call& call, const BlockSite& block, const ir::Buffer& buffer,
                        std::span<const ir::Expr> indices);

/// The scope uses the buffer by loads and stores alone, and by no pointer or view.
void require_plain_accesses(const Call& call, const Scope& scope, const ir::Block& block, const ir::Buffer& buffer);

/// Replaces each load of the buffer in the expression or statement.
ir::Expr replace_loads(const ir::Expr& expr, const ir::Buffer& buffer, ir::ExprRewriter replacement);
ir::Stmt replace_loads(const ir::Stmt& stmt, const ir::Buffer& buffer, ir::ExprRewriter replacement);

}  // namespace heddle::schedule
