// Does what upstream's canonicalize and cse do, with the same folds and patterns, but tries each op
// once, and again only if something near it has changed. Upstream's drivers try all ops until a
// whole round changes none, and work out after each round which are alive.
//   1. One walk merges the constants at the top, and lists the other ops.
//   2. Those without regions are tried in order, and then those with regions.
//   3. A last walk merges equal ops.
#include "capi/bridge.h"
#include "capi/bridge_internal.h"

#include <mlir/CAPI/IR.h>
#include <mlir/IR/DialectInterface.h>
#include <mlir/Interfaces/SideEffectInterfaces.h>
#include <mlir/Rewrite/FrozenRewritePatternSet.h>
#include <mutex>

using namespace mlir;

namespace {

// What holds for all ops of one name.
struct OpFacts {
  std::vector<const RewritePattern *> patterns;  // the best first
  bool isConstant = false, isTerminator = false, isCommutative = false, isIsolated = false,
       hasRecursiveEffects = false;
};

class Patterns {
public:
  Patterns(MLIRContext *context, ArrayRef<Dialect *> dialects) : dialectCount(dialects.size()) {
    RewritePatternSet all(context);
    for (Dialect *dialect : dialects) dialect->getCanonicalizationPatterns(all);
    for (RegisteredOperationName op : context->getRegisteredOperations())
      op.getCanonicalizationPatterns(all, context);
    patterns = FrozenRewritePatternSet(std::move(all));
  }

  OpFacts describe(OperationName name) const {
    static const tk_trait constant("mlir::OpTrait::ConstantLike"),
        terminator("mlir::OpTrait::IsTerminator"), commutative("mlir::OpTrait::IsCommutative"),
        isolated("mlir::OpTrait::IsIsolatedFromAbove"),
        recursive("mlir::OpTrait::HasRecursiveMemoryEffects");
    OpFacts facts{{},
                  constant.of(name),
                  terminator.of(name),
                  commutative.of(name),
                  isolated.of(name),
                  recursive.of(name)};
    auto add = [&](const RewritePattern &pattern) {
      auto worse = llvm::find_if(facts.patterns, [&](const RewritePattern *other) {
        return other->getBenefit() < pattern.getBenefit();
      });
      facts.patterns.insert(worse, &pattern);
    };
    for (RewritePattern *own : patterns.getOpSpecificNativePatterns().lookup(name)) add(*own);
    for (const RewritePattern &general : patterns.getMatchAnyOpNativePatterns()) add(general);
    return facts;
  }

  const size_t dialectCount;

private:
  FrozenRewritePatternSet patterns;
};

// Collecting the patterns takes longer than applying them to a small kernel.
struct KeptPatterns final : DialectInterface::Base<KeptPatterns> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(KeptPatterns)
  explicit KeptPatterns(Dialect *owner) : Base(owner) {}

  std::mutex lock;  // MLIR may run a pass on several modules at once
  std::shared_ptr<const Patterns> patterns;
};

std::shared_ptr<const Patterns> patternsOf(MLIRContext *context) {
  std::vector<Dialect *> dialects = context->getLoadedDialects();
  for (Dialect *dialect : dialects) {
    auto *kept = dialect->getRegisteredInterface<KeptPatterns>();
    if (!kept) continue;
    std::lock_guard<std::mutex> guard(kept->lock);
    if (!kept->patterns || kept->patterns->dialectCount != dialects.size())
      kept->patterns = std::make_shared<Patterns>(context, dialects);
    return kept->patterns;
  }
  return std::make_shared<Patterns>(context, dialects);
}

// Looks each name up once.
class OpNames {
public:
  explicit OpNames(MLIRContext *context) : all(patternsOf(context)) {}

  const OpFacts &of(Operation *op) {
    std::unique_ptr<OpFacts> &facts = known[op->getName()];
    if (!facts) facts = std::make_unique<OpFacts>(all->describe(op->getName()));
    return *facts;
  }

private:
  std::shared_ptr<const Patterns> all;
  DenseMap<OperationName, std::unique_ptr<OpFacts>> known;
};

// --- Folds and patterns --------------------------------------------------------------------------

class Canonicalizer final : PatternRewriter, RewriterBase::Listener {
public:
  Canonicalizer(Block &body, OpNames &opNames)
      : PatternRewriter(body.getParentOp()->getContext()), top(body), names(opNames) {
    setListener(this);
  }

  // False if there are branches between blocks or isolated ops, which this class does not know.
  bool run() {
    std::vector<Operation *> nests, leaves;
    if (!survey(top, nests, &leaves)) return false;
    places.reserve(static_cast<unsigned>(nests.size() + leaves.size()));
    for (Operation *op : llvm::reverse(nests)) push(op);
    size_t below = stack.size();
    for (Operation *op : llvm::reverse(leaves)) push(op);
    drain(below);
    // A pattern for a loop or a branch looks at its body and its neighbours, so any change may
    // help. As in upstream's pass, IR that has not settled is no error.
    for (int round = 1; drain(0) && round < mostRounds; round++) {
      nests.clear();
      if (!survey(top, nests, nullptr)) return false;
      for (Operation *op : llvm::reverse(nests)) push(op);
    }
    return true;
  }

private:
  static constexpr int mostRounds = 10;
  using ConstantKey = std::tuple<Dialect *, Attribute, Type>;

  Block &top;
  OpNames &names;
  std::vector<Operation *> stack;        // null where an op has been erased
  DenseMap<Operation *, size_t> places;  // in the stack
  DenseMap<ConstantKey, Operation *> constants;
  Operation *lastConstant = nullptr;  // they start the top block
  bool areMixed = false;              // a pattern has put other ops among them

  // Without `leaves`, the constants have been merged before.
  bool survey(Block &body, std::vector<Operation *> &nests, std::vector<Operation *> *leaves) {
    for (Operation &op : llvm::make_early_inc_range(body)) {
      if (op.getNumRegions() == 0) {
        if (!leaves) continue;
        if (!names.of(&op).isConstant) {
          leaves->push_back(&op);
        } else if (Operation *same = intern(&op); same != &op) {
          op.replaceAllUsesWith(same);
          op.erase();
        }
        continue;
      }
      if (names.of(&op).isIsolated) return false;
      nests.push_back(&op);
      for (Region &region : op.getRegions())
        if (!region.empty() && (!region.hasOneBlock() || !survey(region.front(), nests, leaves)))
          return false;
    }
    return true;
  }

  static ConstantKey keyOf(Operation *constant) {
    SmallVector<OpFoldResult, 1> value;
    (void)constant->fold({}, value);
    return {constant->getDialect(), cast<Attribute>(value[0]), constant->getResult(0).getType()};
  }

  // The one constant of this value.
  Operation *intern(Operation *constant) {
    auto [entry, isNew] = constants.try_emplace(keyOf(constant), constant);
    Operation *kept = entry->second;
    if (!isNew && kept == constant) return kept;
    if (isNew && constant->getBlock() == &top && constant->getPrevNode() == lastConstant)
      return lastConstant = constant;
    if (!lastConstant) lastConstant = kept;
    return share(kept, isNew);
  }

  // A constant that serves several places belongs to none of them.
  Operation *share(Operation *constant, bool isNew) {
    if (isNew || areMixed) constant->moveBefore(&top.front());
    constant->setLoc(getUnknownLoc());
    return constant;
  }

  bool isInterned(Operation *op) {
    return op && op->getBlock() == &top && names.of(op).isConstant &&
           constants.lookup(keyOf(op)) == op;
  }

  void push(Operation *op) {
    if (places.try_emplace(op, stack.size()).second) stack.push_back(op);
  }

  bool drain(size_t below) {
    bool changed = false;
    while (stack.size() > below) {
      Operation *op = stack.back();
      stack.pop_back();
      if (!op) continue;
      places.erase(op);
      changed |= simplify(op);
    }
    return changed;
  }

  bool simplify(Operation *op) {
    const OpFacts &facts = names.of(op);
    if (facts.isConstant) {
      if (Operation *same = intern(op); same != op) replaceOp(op, same);
      return false;
    }
    if (op->use_empty() && wouldOpBeTriviallyDead(op)) {
      eraseOp(op);
      return true;
    }
    setInsertionPoint(op);
    return fold(op) || llvm::any_of(facts.patterns, [&](const RewritePattern *pattern) {
             setInsertionPoint(op);
             return succeeded(pattern->matchAndRewrite(op, *this));
           });
  }

  Value constantFor(Operation *op, Attribute value, Type type) {
    if (Operation *known = constants.lookup({op->getDialect(), value, type}))
      return share(known, false)->getResult(0);
    Operation *made = op->getDialect()->materializeConstant(*this, value, type, op->getLoc());
    return made ? made->getResult(0) : Value();
  }

  bool fold(Operation *op) {
    SmallVector<OpFoldResult, 2> results;
    if (failed(op->fold(results))) return false;
    if (results.empty()) {
      notifyOperationModified(op);
      return true;
    }
    SmallVector<Value, 2> values;
    for (auto [result, type] : llvm::zip_equal(results, op->getResultTypes())) {
      auto value = dyn_cast<Value>(result);
      values.push_back(value ? value : constantFor(op, cast<Attribute>(result), type));
      if (!values.back()) return false;
    }
    replaceOp(op, values);
    return true;
  }

  void notifyOperationInserted(Operation *op, InsertPoint /*previous*/) override {
    areMixed |= isInterned(op->getNextNode());
    push(op);
  }

  // A pattern may look two ops back, so one that was tried before takes its users along.
  void notifyOperationModified(Operation *op) override {
    if (places.contains(op) || op == top.getParentOp()) return;
    for (Operation *user : op->getUsers()) push(user);
    push(op);
  }

  // What it used may be dead now, or have the one user that a pattern asks for.
  void notifyOperationErased(Operation *op) override {
    for (Value operand : op->getOperands()) {
      Operation *definer = operand ? operand.getDefiningOp() : nullptr;
      if (definer && !operand.hasNUsesOrMore(op->getNumOperands() + 2) &&
          !names.of(definer).isConstant)
        push(definer);
    }
    if (auto place = places.find(op); place != places.end()) {
      stack[place->second] = nullptr;
      places.erase(place);
    }
    if (op == lastConstant) lastConstant = op->getPrevNode();
    if (isInterned(op)) constants.erase(keyOf(op));
  }
};

// --- Common subexpressions -----------------------------------------------------------------------

struct Expression {
  Operation *op;
  uint64_t hash;
  uint64_t epoch;  // for a read, the stretch of a block in which nothing writes; else 0
  bool isCommutative;

  static Expression getEmptyKey() {
    return {DenseMapInfo<Operation *>::getEmptyKey(), 0, 0, false};
  }
  static Expression getTombstoneKey() {
    return {DenseMapInfo<Operation *>::getTombstoneKey(), 0, 0, false};
  }
  static unsigned getHashValue(const Expression &e) { return static_cast<unsigned>(e.hash >> 32); }

  // A real hash is odd.
  static bool isEqual(const Expression &x, const Expression &y) {
    if (x.op == y.op) return true;
    if (x.hash != y.hash || !x.hash || x.epoch != y.epoch) return false;
    Operation *a = x.op, *b = y.op;
    if (a->getNumRegions())
      return OperationEquivalence::isEquivalentTo(a, b, OperationEquivalence::IgnoreLocations);
    OperandRange p = a->getOperands(), q = b->getOperands();
    return a->getName() == b->getName() &&
           a->getRawDictionaryAttrs() == b->getRawDictionaryAttrs() &&
           llvm::equal(a->getResultTypes(), b->getResultTypes()) &&
           (x.isCommutative ? std::is_permutation(p.begin(), p.end(), q.begin(), q.end())
                            : llvm::equal(p, q)) &&
           a->getName().compareOpProperties(a->getPropertiesStorage(), b->getPropertiesStorage());
  }
};

class Merger {
public:
  explicit Merger(OpNames &opNames) : names(opNames) {}

  // These are ordered by how much they hinder merging.
  enum Effects { NONE, READS, OTHERS, WRITES };

  Effects mergeIn(Block &block) {
    size_t outer = inScope.size();
    uint64_t epoch = ++epochs;
    Effects all = NONE;
    for (Operation &op : llvm::make_early_inc_range(block)) {
      const OpFacts &facts = names.of(&op);
      Effects effects = ownEffects(&op, facts);
      for (Region &region : op.getRegions())
        for (Block &inner : region) {
          Effects within = mergeIn(inner);
          if (facts.hasRecursiveEffects && within != NONE)
            effects = std::max({effects, within, OTHERS});
        }
      all = std::max(all, effects);
      if (effects == WRITES) epoch = ++epochs;
      if (facts.isTerminator || effects > READS) continue;
      if (op.use_empty())
        op.erase();
      else if (!facts.isConstant)
        merge(expressionOf(&op, effects == READS ? epoch : 0, facts.isCommutative));
    }
    while (inScope.size() > outer) known.erase(inScope.pop_back_val());
    return all;
  }

private:
  OpNames &names;
  DenseSet<Expression, Expression> known;
  SmallVector<Expression> inScope;
  uint64_t epochs = 0;

  static Effects ownEffects(Operation *op, const OpFacts &facts) {
    auto interface = dyn_cast<MemoryEffectOpInterface>(op);
    if (!interface) return facts.hasRecursiveEffects ? NONE : WRITES;
    SmallVector<MemoryEffects::EffectInstance, 2> effects;
    interface.getEffects(effects);
    Effects most = NONE;
    for (const MemoryEffects::EffectInstance &effect : effects)
      most = std::max(most, isa<MemoryEffects::Read>(effect.getEffect())    ? READS
                            : isa<MemoryEffects::Write>(effect.getEffect()) ? WRITES
                                                                            : OTHERS);
    return most;
  }

  static uint64_t mix(uint64_t hash, const void *more) {
    hash = (hash ^ reinterpret_cast<uintptr_t>(more)) * 0x9e3779b97f4a7c15U;
    return hash ^ hash >> 32;
  }

  static Expression expressionOf(Operation *op, uint64_t epoch, bool isCommutative) {
    uint64_t hash = 0;
    for (Value operand : op->getOperands())
      hash = isCommutative ? hash + mix(0, operand.getImpl()) : mix(hash, operand.getImpl());
    hash = mix(hash + epoch + op->hashProperties(), op->getName().getAsOpaquePointer());
    hash = mix(hash, op->getRawDictionaryAttrs().getAsOpaquePointer());
    return {op, mix(hash, op->getResult(0).getType().getImpl()) | 1, epoch, isCommutative};
  }

  void merge(Expression e) {
    auto [found, isNew] = known.insert(e);
    if (isNew) return inScope.push_back(e);
    if (isa<UnknownLoc>(found->op->getLoc())) found->op->setLoc(e.op->getLoc());
    e.op->replaceAllUsesWith(found->op);
    e.op->erase();
  }
};

}  // namespace

void tk_bridge_keep_patterns(Dialect *dialect) { dialect->addInterface<KeptPatterns>(); }

void tk_bridge_tidy(tk_pass_handle *pass, MlirOperation op) {
  Region &body = unwrap(op)->getRegion(0);
  OpNames names(body.getContext());
  if (body.hasOneBlock() && Canonicalizer(body.front(), names).run())
    Merger(names).mergeIn(body.front());
  else
    tk_bridge_run_passes(pass, op, "canonicalize,cse");
}
